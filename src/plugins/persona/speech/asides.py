"""Text in brackets: stage directions and described pictures go, kaomoji and glosses stay."""

import re

from persona.core.text import HAN

_BRACKETED = re.compile(
    r"[（(]([^（()）]{1,120})[）)]|[\[［]([^\[\]［］]{1,120})[\]］]|【([^【】]{1,120})】"
    r"|<([^<>]{1,120})>|(?<![*\w])\*([^*\s][^*]{0,120})\*(?!\*)"
    rf"|(?<=[{HAN}])\*([{HAN}][^*]{{0,120}})\*(?!\*)"
)

_MEDIA = "表情包|动画表情|表情|图片|圖片|照片|自拍|贴图|貼圖|贴纸|动图|配图|语音|語音|视频|文件|图"
_MEDIA_IN_ENGLISH = "image|img|photo|picture|sticker|emoji|gif|meme"
_PICTURE = re.compile(
    rf"^(?:{_MEDIA}|{_MEDIA_IN_ENGLISH})(?:消息|描述|内容)?\s*(?:$|[:：\-—|｜]|\s\S)"
    rf"|^(?:此处|这里|随手|默默)?(?:发|發|附|配|甩|丢|扔|贴|传|插入|一[张張个段]).*(?:{_MEDIA})"
    r"|(?:表情包|表情|贴图|貼圖|贴纸|动图|的图片?|的照片|图片|\.(?:jpe?g|png|gif|webp))$",
    re.I,
)
# The names of QQ's faces, which are mere text when a model types them.
_FACE = re.compile(
    "狗头|doge|旺柴|滑稽|吃瓜|呲牙|调皮|可怜|流泪|流汗|擦汗|发呆|得意|惊讶|惊恐|难过|抓狂|可爱|疑问"
    "|再见|鄙视|阴险|亲亲|爱心|心碎|玫瑰|裂开|汪汪|加油|机智|生气|发怒|色|困|晕|衰|强|赞|耶"
)
_ACTION = re.compile(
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
_WORDS_ONLY = re.compile(rf"[{HAN}A-Za-z0-9\s，。、：:；！？…～~,.!?—「」“”]+")
# What people do put in brackets in a chat: a wink, a second thought, a date, an item's number.
_REMARK = re.compile(
    r"^(?:不是|bushi|狗头|虽然|其实|大概|可能|也许|好像|应该|但|不过|反正|毕竟|当然|如果|要是|比如|例如"
    r"|也就是|就是|包括|注|我|你|才怪|真的|开玩笑|别[^过扭]|[周第约]|星期|[一二三四五六七八九十\d]+$)"
)
_SENTENCE_END = tuple("。！？!?…～~")
_HAN_WORD = re.compile(f"[{HAN}]{{2}}")


def without_pictures(line: str) -> str:
    """Drop descriptions of pictures, stickers and faces, which the reader would see as text."""

    def replace(match: re.Match[str]) -> str:
        inside = _inside(match)
        is_face = match[0][0] in "[［" and _FACE.fullmatch(inside)
        return "" if is_face or _PICTURE.search(inside) else match[0]

    return _BRACKETED.sub(replace, line)


def without_directions(line: str) -> str:
    kept, start = "", 0
    for match in _BRACKETED.finditer(line):
        kept += line[start : match.start()]
        start = match.end()
        if not _is_direction(match, kept.strip()):
            kept += match[0]
    return kept + line[start:]


def _inside(match: re.Match[str]) -> str:
    return match[match.lastindex or 0].strip()


def _is_direction(match: re.Match[str], before: str) -> bool:
    inside, bracket = _inside(match), match[0][0]
    if not _WORDS_ONLY.fullmatch(inside) or _REMARK.match(inside):
        return False
    if inside.isascii() and before[-1:].isascii() and before[-1:].isalnum():  # call(grin)
        return False
    if _ACTION.search(inside):
        return True
    # A gloss follows the word that it explains. Words in brackets that follow nothing are staging.
    follows_nothing = not before or before.endswith(_SENTENCE_END)
    stands_alone = bracket == "*" and not before and match.end() == len(match.string)
    return bool(_HAN_WORD.search(inside)) and (
        stands_alone or (bracket in "（(" and follows_nothing)
    )
