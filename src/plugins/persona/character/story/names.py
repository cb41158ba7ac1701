"""Who may be a person in a novel: whoever speaks, is introduced, or looks like a name to jieba."""

import logging
import re
import warnings
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

from persona.character.story.aliases import alias_owners, introductions, surname_of
from persona.character.story.chapters import Chapter
from persona.core.text import HAN

_TAGGED_CHARACTERS = 40_000  # tagging is slow, so it gets paragraphs from all over the book
_SEARCHED_CHARACTERS = 2_000_000
_MOST_GUESSES, _MOST_NEIGHBOURS = 250, 200
_COMMON_WORD = 30  # times in jieba's counts
_MANNER = (
    "(?:[冷苦微大]?[笑怒叹嘆惊驚喜]着?|[低轻輕高大小沉厉][声聲]|[连連急]?忙|[又便也就却卻才因乃遂]"
    "|[点點摇搖][头頭]|淡淡地?|接着|忽然|突然|回?答|[问問喝叫喊骂罵说說])"
)
_SPEAKER = re.compile(
    rf"(?<![{HAN}·])([{HAN}·]{{2,7}}?){_MANNER}{{0,3}}[道曰说說问問][：:，,]?[“「\"：:]"
    rf"|[”」]([{HAN}·]{{2,7}}?){_MANNER}{{0,3}}[道说說问問][。，]"
)
_LATIN_SPEAKER = re.compile(r"\b([A-Z][a-z]{2,12}) (?:said|asked|replied)\b")
_NOT_IN_NAMES = re.compile(
    "[的了着著我你他她它吾汝们們这這那谁誰是不在把被对對和与與说說曰问問笑听聽看见見又便也就都很"
    "个個些吗呢吧啊没沒去到走想给給叫让讓]|^[一二两兩众眾各有只此其]|[人道地]$"
)
_RUN_ON = re.compile(
    "^.名|[之称稱有宜可乃为為以而于於来來上下中]$"
)  # unless it speaks: 林平之 does


@dataclass(frozen=True)
class Candidate:
    name: str
    aliases: tuple[str, ...]
    mentions: int
    first_chapter: int

    @property
    def names(self) -> tuple[str, ...]:
        return (self.name, *self.aliases)


def find_people(chapters: Sequence[Chapter]) -> list[Candidate]:
    """Most mentioned first. Blocks for some seconds."""
    text = "\n".join(chapter.text for chapter in chapters)
    searched = _sample(text, _SEARCHED_CHARACTERS)
    stated = introductions(text)
    names = {name for name in _guess(searched) if searched.count(name) > 1}
    names |= {*stated, *stated.values()}
    owners = alias_owners(names, searched, stated)
    people = []
    for name in names - owners.keys():
        own = [name, *(alias for alias, owner in owners.items() if owner == name)]
        counts = {each: text.count(each) for each in own}
        for each in sorted(own, key=len, reverse=True):  # 黛玉 inside 林黛玉 is one mention
            counts[each] -= sum(counts[other] for other in own if each in other and each != other)
        aliases = sorted((a for a in own[1:] if counts[a] > 0), key=lambda a: (-counts[a], a))
        first = next((c.number for c in chapters if any(each in c.text for each in own)), 1)
        people.append(Candidate(name, tuple(aliases), sum(counts.values()), first))
    return sorted(people, key=lambda each: (-each.mentions, each.name))


def _guess(text: str) -> set[str]:
    tagger = _tagger()
    spoken = Counter(match[1] or match[2] for match in _SPEAKER.finditer(text))
    tagged = Counter(
        word
        for word, tag in tagger.cut(_sample(text, _TAGGED_CHARACTERS))
        if tag.startswith("nr") and len(word) > 1
    )

    def is_name(word: str) -> bool:
        if _NOT_IN_NAMES.search(word):
            return False
        if tagger.word_tag_tab.get(word, "").startswith("nr"):
            # The dictionary gives this tag to many plain words too, such as 明白.
            return spoken[word] > 0 or _opens_clauses(word, text)
        if (tagger.tokenizer.FREQ.get(word) or 0) >= _COMMON_WORD:
            return spoken[word] >= 3 and tagger.word_tag_tab.get(word, "").startswith("n")
        if word not in spoken:
            return bool(surname_of(word)) and not _RUN_ON.search(word)
        return spoken[word] > 1 or bool(surname_of(word)) or word in tagged

    ranked = (word for word, _ in (spoken + spoken + tagged).most_common() if is_name(word))
    names = {_completed(word, text) for word in islice(ranked, _MOST_GUESSES)}
    return {name for name in names if not _has_tail(name, names, text)} | (
        set(_LATIN_SPEAKER.findall(text)) - {"She", "They", "You", "And", "But", "Then"}
    )


def _opens_clauses(word: str, text: str) -> bool:
    as_subject = sum(text.count(mark + word) for mark in "\n。，”！？")
    return bool(surname_of(word)) or as_subject >= max(text.count(word) / 4, 2)


def _completed(word: str, text: str) -> str:
    """林黛 is nearly always followed by 玉, so the name is 林黛玉."""
    if len(word) - len(surname_of(word)) != 1:
        return word
    found = islice(re.finditer(f"{re.escape(word)}(.?)", text), _MOST_NEIGHBOURS)
    following = Counter(match[1] for match in found)
    last, count = following.most_common(1)[0]
    is_part = count >= max(0.9 * following.total(), 3) and re.match(f"[{HAN}]", last)
    is_prose = _NOT_IN_NAMES.search(word + last) or _RUN_ON.search(word + last)
    return word + last if is_part and not is_prose else word


def _has_tail(name: str, names: set[str], text: str) -> bool:
    """Whether it is another name and the word after it, as 玄德幼 is."""
    heads = (name[:end] for end in range(2, len(name)) if name[:end] in names)
    return any(text.count(head) > 1.5 * text.count(name) for head in heads)


def _sample(text: str, size: int) -> str:
    if len(text) <= size:
        return text
    stretch = size // 100
    return "\n".join(text[at : at + stretch] for at in range(0, len(text), len(text) // 100))


def _tagger() -> Any:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # jieba is older than this Python
        import jieba
        import jieba.posseg

    jieba.setLogLevel(logging.CRITICAL)
    jieba.initialize()
    return jieba.posseg.dt
