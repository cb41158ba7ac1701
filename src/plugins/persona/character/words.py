"""One spelling for words that can be typed in many ways. For matching, never for the prompt."""

import re
import unicodedata
from collections.abc import Mapping

from persona.core.lazy import lazy_pattern

# Traditional and simplified, in pairs: only the characters of the words that this package seeks.
_PAIRS = """
場场 點点 綴缀 標标 總总 體体 貼贴 圖图 動动 話话 訊讯 組组 羣群 稱称 與与 關关 係系 礎础 調调
強强 觸触 發发 條条 現现 為为 爲为 號号 徵征 質质 設设 資资 個个 說说 語语 氣气 詞词 禮礼 專专
業业 務务 請请 問问 幫帮 麼么 麽么 還还 謝谢 興兴 親亲 戶户 熱热 誠诚 謙谦 嚴严 謹谨 態态 結结
構构 層层 驟骤 項项 編编 題题 歸归 納纳 後后 論论 綜综 視视 無无 記记 規规 則则 統统 優优 級级
蓋盖 準准 機机 聲声 認认 確确 實实 虛虚 擬拟 過过 於于 頓顿 斷断 開开 換换 別别 許许 絕绝 棄弃
刪删 書书 網网 絡络 這这 樣样 類类 對对 時时 當当 長长 應应 該该 須须 盡尽 儘尽 兩两 處处 來来
裡里 裏里 隨随 鬆松 溫温 覺觉 靈灵 風风 復复 複复 達达 給给 帶带 寫写 嗎吗 囉啰 嘍喽 喲哟
嘆叹 歎叹 濫滥 連连 續续 頭头 會会 顯显 詢询 議议 員员 顧顾 讓让 將将 並并 從从 約约 僅仅 沒没
見见 靜静 運运 協协 講讲 報报 訴诉 導导 執执 轉转 暢畅 潑泼 愛爱 適适 據据 況况 簡简 術术 內内
數数 滿满 較较 區区 錯错 緊紧 潔洁 讀读 錄录 產产 腦脑 遺遗 廢废 拋抛 輕轻 遠远 終终 隻只 間间
"""
_SIMPLIFIED = str.maketrans({pair[0]: pair[1] for pair in _PAIRS.split()})

_LONGEST_TITLE = 60
_NUMBERING = lazy_pattern(r"^\W*(?:第?[一二三四五六七八九十\d]+(?:部分|[章节]|\W)|[ivx]+\W)")
_REMARK = lazy_pattern(r"(?<=\w)\s*(?:\(.*|--.*|—.*| - .*)")
_NOT_A_LETTER = lazy_pattern(r"[\W\d_]")
_LATIN = lazy_pattern("[a-z]")


def fold(text: str) -> str:
    """Simplified, lower case and half width."""
    return unicodedata.normalize("NFKC", text).lower().translate(_SIMPLIFIED)


def any_of(alternatives: str) -> re.Pattern[str]:
    """A pattern that is laid out with spaces and line breaks, for a long list of words."""
    return lazy_pattern(alternatives, re.VERBOSE)


def spellings(names: Mapping[str, str]) -> dict[str, str]:
    """A look-up table from each name, and its other spellings parted by spaces, to the name."""
    return {word: name for name, others in names.items() for word in (name, *others.split())}


def section_named(title: str, sections: Mapping[str, str]) -> str | None:
    """The section that a heading means, whatever numbers, emoji and remarks decorate it."""
    if len(title) > _LONGEST_TITLE:
        return None
    bare = _NOT_A_LETTER.sub("", _REMARK.sub("", _NUMBERING.sub("", fold(title))))
    return sections.get(bare) or sections.get(_LATIN.sub("", bare))
