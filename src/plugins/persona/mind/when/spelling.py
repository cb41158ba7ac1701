"""One spelling for matching times: simplified, lower case, half width, with Arabic numerals."""

import re
import unicodedata

LONGEST_TIME = 80
"""Characters. Nothing longer is a time, a duration or a date."""

_PAIRS = """
點点 時时 鐘钟 鍾钟 後后 個个 兩两 週周 禮礼 號号 過过 這这 現现 間间 裡里 裏里 頭头 約约 準准
農农 曆历 歷历 陰阴 陽阳 舊旧 國国 臘腊 閏闰 記记 鬧闹 設设 訂订 幫帮 給给 謝谢 別别 請请 麼么
嗎吗 沒没 問问 題题 幾几 會会 來来 說说 開开 藥药 課课 覺觉 對对 辦办 該该 當当 為为 還还 剛刚
們们 媽妈 師师 闆板 務务 證证 遲迟 確确 體体 電电 話话 發发 訊讯 須须 無无 囉啰 嘍喽 妳你 兒儿
飯饭 聲声 煩烦 讓让 經经 總总 見见 著着 於于 線线 結结 誰谁
"""
_SIMPLIFIED = str.maketrans({pair[0]: pair[1] for pair in _PAIRS.split()})
_DIGITS = str.maketrans("零〇一二两三四五六七八九", "001223456789")
_NUMERAL = re.compile("[零〇一二两三四五六七八九十百廿卅]+")
_COUNTED = re.compile(r"(?:([1-9])百0?)?(?:([1-9]?)(十))?([1-9]?)")


def fold(text: str) -> str:
    return unicodedata.normalize("NFKC", text).lower().translate(_SIMPLIFIED).strip()


def with_digits(folded: str) -> str:
    """二十三 becomes 23. A rough count such as 两三 stays, so that nothing reads it."""
    return _NUMERAL.sub(lambda match: _arabic(match[0]), folded)


def _arabic(numeral: str) -> str:
    digits = numeral.replace("廿", "二十").replace("卅", "三十").translate(_DIGITS)
    if digits.isdigit() and (len(digits) in (1, 4) or digits[0] == "0"):  # 八, 二〇二六, 零五
        return digits
    if not (match := _COUNTED.fullmatch(digits)):
        return numeral
    hundreds, tens, ten, ones = match.groups()
    if hundreds and ones and not ten and "0" not in digits:  # 一百二 is 120
        return f"{hundreds}{ones}0"
    return str(int(hundreds or 0) * 100 + (int(tens or 1) * 10 if ten else 0) + int(ones or 0))
