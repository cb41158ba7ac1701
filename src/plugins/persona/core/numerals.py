"""Numbers written in Chinese."""

_DIGITS = str.maketrans("零〇一二两三四五六七八九", "001223456789")
_UNITS = {"十": 10, "百": 100, "千": 1000}


def with_arabic_digits(numeral: str) -> str:
    """The units stay: 廿三 becomes 2十3."""
    return numeral.replace("廿", "二十").replace("卅", "三十").translate(_DIGITS)


def value_of(numeral: str) -> int:
    """一百零五 and 一〇五 are 105. It refuses nothing: a character that it does not know is 0."""
    total = digits = 0
    for character in with_arabic_digits(numeral):
        if character in _UNITS:
            total, digits = total + (digits or 1) * _UNITS[character], 0
        else:
            digits = digits * 10 + (int(character) if character.isdecimal() else 0)
    return total + digits
