"""Text in brackets: stage directions and described pictures go, kaomoji and glosses stay."""

import re

from persona.core.lazy import lazy_pattern
from persona.core.text import HAN

_BRACKETED = lazy_pattern(
    r"[（(]([^（()）]{1,300}+)[）)]|[\[［]([^\[\]［］]{1,300}+)[\]］]|【([^【】]{1,300}+)】"
    r"|<([^<>]{1,300}+)>|(?<![*\w])\*([^*\s][^*]{0,300}+)\*(?!\*)"
    rf"|(?<=[{HAN}])\*([{HAN}][^*]{{0,300}}+)\*(?!\*)"
)
_EMOJI = "\u2600-\u27bf\ufe0f\u200d\U0001f300-\U0001faff"

_MEDIA = "表情包|动画表情|表情|图片|圖片|照片|自拍|贴图|貼圖|贴纸|动图|配图|语音|語音|视频|文件|图"
_MEDIA_IN_ENGLISH = "image|img|photo|picture|sticker|emoji|gif|meme"
_PICTURE = lazy_pattern(
    rf"^(?:{_MEDIA}|{_MEDIA_IN_ENGLISH})(?:消息|描述|内容)?\s*(?:$|[:：\-—|｜]|\s\S)"
    # A verb alone is not enough: 配置文件 and 发票的文件 begin with one too.
    r"|^(?:此处|这里|随手|默默)?(?:发|發|附|配|甩|丢|扔|贴|传|插入)[送出来來上了给你]{0,3}"
    rf"(?:(?:{_MEDIA})(?:$|[:：])|[一两几]?[张張个個段条].*(?:{_MEDIA}))|^一[张張].*(?:{_MEDIA})"
    r"|(?:表情包|表情|贴图|貼圖|贴纸|动图|的图片?|的照片|图片|emoji|\.(?:jpe?g|png|gif|webp))$",
    re.I,
)
# The names of QQ's faces, which are mere text when a model types them.
_FACE = lazy_pattern(
    "狗头|doge|旺柴|滑稽|吃瓜|呲牙|调皮|可怜|流泪|流汗|擦汗|发呆|得意|惊讶|惊恐|难过|抓狂|可爱|疑问"
    "|再见|鄙视|阴险|亲亲|爱心|心碎|玫瑰|裂开|汪汪|加油|机智|生气|发怒|色|困|晕|衰|强|赞|耶"
)
_ACTION = lazy_pattern(
    # the body
    r"[歪点點摇搖低抬扭转轉别探挠撓摸拍偏侧垂埋回甩].{0,4}[头頭]|[眨闭閉揉眯瞇瞪睁擦抹翻斜].{0,4}眼"
    r"|[捂红紅扭别鼓托捏戳板].{0,3}[脸臉腮颊]|[脸臉耳].{0,3}[红紅]|[挥揮摊攤摆擺举舉招伸搓握拍牵].{0,3}手"
    r"|[耸聳拍].{0,3}肩|[皱皺挑蹙].{0,2}眉|[撇嘟噘撅抿捂咬].{0,2}[嘴唇]|[叹嘆歎松吸].{0,3}[气氣]|叹息"
    r"|叉腰|懒腰|哈欠|呵欠|吐.{0,2}舌|扶额|跺.?脚|鼓掌|比心|转圈|转身|起身|尾巴|耳朵|嘴角|眼神|目光|下巴"
    r"|眼镜|清.{0,2}嗓|咳|抱抱|抱[住紧着]|拥抱|摸摸|拍拍|戳戳|蹭|凑[近过]|趴|缩[进成回]|躲[进到在]|蹦|扑[过进]"
    r"|递[给过上]|[端拿捡抱举][起着]|放下|[看望][向着]|盯着|瞥|[喝抿吃咬]了?一?口|打滚|跑开|溜走|石化|发抖"
    # the voice and the face
    r"|笑(?![话点死])|[大哭]哭|哭[唧泣腔]|^哭$|^逃$|抽泣|[小轻輕低大柔][声聲]|嘀咕|嘟囔|语气|語氣|沉默|停顿"
    r"|顿了|愣|沉思|思考|想了想|害羞|委屈|傲娇|撒娇|无奈|心虚|震惊|疑惑|[开開]心|兴奋|得意|认真脸|严肃|一脸"
    # narration
    r"|^(?:轻轻|悄悄|默默|偷偷|缓缓|慢慢|微微|假装|故作|突然|忍不住)|^(?:内心|心想|心里|os|旁白|动作)"
    r"|^(?:smil|laugh|sigh|giggl|blush|nod|wink|grin|hug|chuckl|shrug|yawn|tilt|whisper)[a-z ]*$",
    re.I,
)
_WORDS_ONLY = lazy_pattern(rf"[{HAN}{_EMOJI}A-Za-z0-9\s，。、：:；！？…～~,.!?—「」“”‘’《》·]+")
# What people do put in brackets in a chat: a wink, a second thought, a date, an item's number.
_REMARK = lazy_pattern(
    r"^(?:不是|bushi|狗头|虽然|其实|大概|可能|也许|好像|应该|但|不过|反正|毕竟|当然|如果|要是|比如|例如"
    r"|也就是|就是|包括|注(?![视視])|才怪|真的|开玩笑|别[^过扭]|星期|[一二三四五六七八九十\d]+$"
    r"|via|by\b|来自|来源|出自|转自|摘自|——)"
)
# These open a remark too, unless they open a sentence and tell of an action: （我笑了笑）.
_LIKELY_REMARK = lazy_pattern("[我你周第约]")
# Which thing is meant, whatever words it takes to say so: 糖浆（止咳的）.
_GLOSS = lazy_pattern("(?:的|那[个家种款本]|旁边|对面|附近|的时候)$")
_SENTENCE_END = tuple("。！？!?…～~")
_DECORATION = lazy_pattern(rf"[\s{_EMOJI}]+")
_CALLED = lazy_pattern("[A-Za-z0-9_]")
_HAN_WORD = lazy_pattern(f"[{HAN}]{{2}}")


def without_pictures(line: str) -> str:
    """Drop descriptions of pictures, stickers and faces, which the reader would see as text."""

    def replace(match: re.Match[str]) -> str:
        if _is_argument(match):
            return match[0]
        inside = _inside(match)
        is_face = match[0][0] in "[［" and _FACE.fullmatch(inside)
        return "" if is_face or _PICTURE.search(inside) else match[0]

    return _BRACKETED.sub(replace, line)


def without_directions(line: str) -> str:
    kept, start, before = [], 0, ""
    for match in _BRACKETED.finditer(line):
        kept.append(line[start : match.start()])
        start, before = match.end(), _DECORATION.sub("", kept[-1])[-1:] or before
        if not _is_direction(match, before):
            kept.append(match[0])
            before = match[0][-1]
    return "".join(kept) + line[start:]


def _is_argument(match: re.Match[str]) -> bool:
    """As in `show(image)` and `faces[grin]`."""
    start = match.start()
    return match[0].isascii() and start > 0 and bool(_CALLED.match(match.string, start - 1))


def _inside(match: re.Match[str]) -> str:
    return match[match.lastindex or 0].strip()


def _is_direction(match: re.Match[str], before: str) -> bool:
    """`before` is the last character of speech ahead of it, if there is one."""
    inside, bracket = _inside(match), match[0][0]
    if not _WORDS_ONLY.fullmatch(inside) or _REMARK.match(inside) or _is_argument(match):
        return False
    # A gloss follows the word that it explains. Words in brackets that follow nothing are staging.
    follows_nothing = not before or before in _SENTENCE_END
    if _LIKELY_REMARK.match(inside):
        return follows_nothing and bool(_ACTION.search(inside))
    if _ACTION.search(inside):
        return follows_nothing or not _GLOSS.search(inside)
    stands_alone = bracket == "*" and not before and match.end() == len(match.string)
    return bool(_HAN_WORD.search(inside)) and (
        stands_alone or (bracket in "（(" and follows_nothing)
    )
