"""From a text to the one feeling that it shows most."""

import re
from collections import Counter, defaultdict

from persona.core.folding import fold
from persona.core.lazy import lazy_pattern
from persona.mind.emotion import Emotion, Reading
from persona.mind.reading.lexicon import Hit, hits_in
from persona.mind.reading.shapes import shapes_in

_FAMILIES = {
    "happy": (Emotion.JOY, Emotion.TRUST, Emotion.ANTICIPATION, Emotion.GRATITUDE, Emotion.CALM),
    "angry": (Emotion.ANGER, Emotion.DISGUST),
    "sad": (Emotion.SADNESS, Emotion.SHAME),
    "fear": (Emotion.FEAR, Emotion.ANXIETY),
    "surprise": (Emotion.SURPRISE,),
}
_FAMILY_OF = {emotion: name for name, members in _FAMILIES.items() for emotion in members}

_LONGEST = 600
"""Of a longer text the two ends are read, which is where people say how they feel."""
_PLAIN_WORD = 3
_ONE_HINT, _TWO_HINTS = 1.0, 1.4
_SHORT = 12
"""In so few characters a lone hint is more often just a word: 为什么, 在医院."""
_AIMABLE = {Emotion.ANGER, Emotion.DISGUST, Emotion.GRATITUDE, Emotion.TRUST, Emotion.JOY}

_NOT_THEIR_WORDS = lazy_pattern(
    r"```.*?(?:```|\Z)|`[^`\n]*`|^>[^\n_]*$|https?://\S+"
    r"|“[^“”]*”|「[^「」]*」|『[^『』]*』|《[^《》]*》|【[^【】]*】|\"[^\"\n]*\"",
    re.S | re.M,
)
_CLAUSE = lazy_pattern(r"[^,。!?;\s]+[,。!?;\s]*")
_NEGATED = lazy_pattern(
    r"(?:(?<![得禁住])不|没有?|(?<![特分告区个])别|不要|不用|不必|不会|不再|无需|毫无|并非|从未)"
    r"(?:是|太|很|怎么|那么|这么|什么|啥|再|会|算|够|大|想|觉得|感到|有|一点|值得){0,2}$"
)
_NEGATED_TWICE = lazy_pattern(r"(?:好|怎能|无|不得|不能)不$")
_ASKS_WHETHER = lazy_pattern(r"(?![是能要])(\w{1,2})不\1")
_WISHED = lazy_pattern(r"希望|祝|愿|如果|要是|假如|只要|才能|才会|本来|以为|曾经|假装")
_STRONGER = lazy_pattern(r"(?:好|太|真|很|超|巨|贼|特别|非常|超级|真的|十分|极其|最|这么|那么)$")
_WEAKER = lazy_pattern(r"(?:有点|有些|有一点|稍微|略|小)$")
_TURNS_ROUND = lazy_pattern(r"但|可是|不过|然而|结果|却")
_ADVISES = lazy_pattern(r"不要|学会|懂得|人生|才是|就是|就会|才能|往往|无论|与其|一种|所谓|的人")
_CONFIDES = lazy_pattern(r"我(?!们)|今天|昨|刚|[啊呀啦哦嘛吧哈!?\[]")
_YOU = lazy_pattern(r"[你您](?!们|妹|说|看|知道|猜|觉得)")
_SOMEONE_ELSE = lazy_pattern(r"[他她它](?!妈|么|喵)|[跟和给对]你[说讲]|告诉你")
_NEEDS_NO_OBJECT = lazy_pattern(
    r"(?:@你 ?)?(?:给我)?(?:滚|闭嘴|去死|傻逼|sb|白痴|智障|废物|有病|神经病|谢|多谢|感谢|蟹蟹)"
)


def read(text: str) -> Reading:
    if len(text) > _LONGEST:
        text = f"{text[: _LONGEST // 2]}\n{text[-_LONGEST // 2 :]}"
    own_words = _NOT_THEIR_WORDS.sub(" ", fold(text))
    scores, aimed = _scores(own_words)
    by_family: defaultdict[str, float] = defaultdict(float)
    for emotion, score in scores.items():
        by_family[_FAMILY_OF[emotion]] += score
    family = max(by_family, key=lambda name: (by_family[name], name != "happy"), default=None)
    if family is None or (score := by_family[family]) < _threshold(own_words):
        return Reading()
    emotion = max(_FAMILIES[family], key=lambda each: scores.get(each, 0))
    score *= 1 + 0.15 * min(own_words.count("!") + own_words.count("??"), 3)
    return Reading(emotion, score / (score + _PLAIN_WORD), emotion in aimed)


def family_of(emotion: Emotion | None) -> str:
    return _FAMILY_OF[emotion] if emotion else "neutral"


def _scores(text: str) -> tuple[dict[Emotion, float], set[Emotion]]:
    """Each emotion's score, and those that are aimed at the listener."""
    scores: defaultdict[Emotion, float] = defaultdict(float)
    aimed: set[Emotion] = set()
    seen: Counter[str] = Counter()
    for clause in _CLAUSE.findall(text):
        if _TURNS_ROUND.match(clause):  # what follows a "but" is what they mean
            for emotion in scores:
                scores[emotion] *= 0.6
        for hit in hits_in(clause):
            if weight := _weight(hit, clause):
                scores[hit.emotion] += weight / 2 ** seen[hit.word]
                seen[hit.word] += 1
                if _is_aimed(hit, clause, text):
                    aimed.add(hit.emotion)
    for emotion, weight in shapes_in(text):
        scores[emotion] += weight
    return scores, aimed


def _weight(hit: Hit, clause: str) -> float:
    before = clause[max(hit.start - 8, 0) : hit.start]
    if hit.word[0].isalpha():
        if _NEGATED.search(before) and not _NEGATED_TWICE.search(before):
            return 0
        if any(ask.start() <= hit.start < ask.end() for ask in _ASKS_WHETHER.finditer(clause)):
            return 0
    if _WISHED.search(clause, 0, hit.start):
        return hit.weight * 0.4
    return hit.weight * (1.3 if _STRONGER.search(before) else 0.7 if _WEAKER.search(before) else 1)


def _is_aimed(hit: Hit, clause: str, text: str) -> bool:
    if hit.emotion not in _AIMABLE or hit.weight < 2 or _SOMEONE_ELSE.search(clause):
        return False
    if _NEEDS_NO_OBJECT.match(clause) and not _SOMEONE_ELSE.search(text):
        return True
    return bool(_YOU.search(clause.replace("@你", "")))


def _threshold(text: str) -> float:
    """A maxim or a notice names feelings without having them, and a long text has stray hits."""
    if len(text) < _SHORT:
        return _TWO_HINTS
    if _CONFIDES.search(text):
        return _ONE_HINT
    return _ONE_HINT + max(len(text) - 30, 0) / 30 + len(_ADVISES.findall(text))
