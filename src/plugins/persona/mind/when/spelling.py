"""The numbers in a time, spelt with Arabic numerals."""

import re

from persona.core.numerals import value_of, with_arabic_digits

LONGEST_TIME = 80
"""Characters. Nothing longer is a time, a duration or a date."""

_NUMERAL = re.compile("[零〇一二两三四五六七八九十百廿卅]+")
_COUNTED = re.compile(r"(?:([1-9])百0?)?([1-9]?十)?([1-9]?)")


def with_digits(folded: str) -> str:
    """二十三 becomes 23. A rough count such as 两三 stays, so that nothing reads it."""
    return _NUMERAL.sub(lambda match: _arabic(match[0]), folded)


def _arabic(numeral: str) -> str:
    digits = with_arabic_digits(numeral)
    if digits.isdigit() and (len(digits) in (1, 4) or digits[0] == "0"):  # 八, 二〇二六, 零五
        return digits
    if not (match := _COUNTED.fullmatch(digits)):
        return numeral
    hundreds, ten, ones = match.groups()
    if hundreds and ones and not ten and "0" not in digits:  # 一百二 is 120
        return f"{hundreds}{ones}0"
    return str(value_of(numeral))
