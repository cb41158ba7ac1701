"""Tells the model how the other person seems to feel, and how to receive it."""

from dataclasses import replace
from datetime import timedelta
from functools import lru_cache

from persona.core.text import is_question
from persona.core.turn import Brief, Faculty, Turn
from persona.mind.emotion import Danger, Emotion, Reading
from persona.mind.reading.reader import read

_WORTH_A_NOTE = 0.45
_HEAVY = 0.5
_LOW_TREND = -0.3
_TREND_MESSAGES, _TREND_WINDOW, _TREND_DECAY = 5, timedelta(hours=6), 0.6

_STANCES = {
    Emotion.JOY: "挺高兴：跟着高兴，别扫兴",
    Emotion.TRUST: "在跟你交心：认真接，别打岔",
    Emotion.ANTICIPATION: "在盼着什么：顺着聊，别泼冷水",
    Emotion.SURPRISE: "挺意外：接住那个意外的点",
    Emotion.GRATITUDE: "心里感激：大方接，别客套",
    Emotion.CALM: "挺放松：跟着慢下来",
    Emotion.ANGER: "在气头上：先听，别急着讲道理",
    Emotion.SADNESS: "不好受：先陪着，别喊加油，别急着出主意",
    Emotion.FEAR: "在害怕：稳一点，别笑话，也别说没什么好怕",
    Emotion.DISGUST: "很反感这事：别替它辩护",
    Emotion.SHAME: "难为情：给个台阶，别追问",
    Emotion.ANXIETY: "在着急：别说放轻松，只说眼前一步",
}
_AT_ODDS = "在冲你发火：听清在气什么，别对骂，也别讨好"
_STILL_LOW = "对方这一阵情绪不高，别硬热闹。"

_read = lru_cache(maxsize=256)(read)  # each message is read again for the next turns' trend


class Empathy(Faculty):
    """It stores nothing: the trend comes from the history, and goes when that does."""

    async def brief(self, turn: Turn) -> Brief:
        if not turn.new:
            return Brief()
        reading = replace(_read(turn.text), trend=_trend(turn))
        if not turn.is_asked:
            reading = replace(reading, at_character=False)
        emotion = reading.emotion
        note = "" if turn.signal(Danger) else _note(reading, is_question(turn.text))
        is_hurting = emotion in (Emotion.SADNESS, Emotion.FEAR) and reading.strength > _HEAVY
        return Brief(
            notes=(note,) if note else (),
            no_sticker=is_hurting and reading.trend < _LOW_TREND,
            labels=(f"对方像是{emotion}",) if reading.strength >= _WORTH_A_NOTE else (),
            signal=reading,
        )


def _note(reading: Reading, asks: bool) -> str:
    if reading.emotion is None or reading.strength < _WORTH_A_NOTE:
        return _STILL_LOW if reading.trend < _LOW_TREND else ""
    is_painful = reading.emotion.is_painful
    stance = _AT_ODDS if reading.at_character and is_painful else _STANCES[reading.emotion]
    answer = "问的事照样要答。" if asks and is_painful else ""
    return f"对方像是{stance}（看字面猜的，不像就别管）。{answer}"


def _trend(turn: Turn) -> float:
    person = turn.new[-1].speaker.number
    earlier = [
        message.text
        for message in turn.history
        if message.speaker.number == person and turn.at - message.at < _TREND_WINDOW
    ]
    newest_first = [turn.text, *reversed(earlier[-_TREND_MESSAGES:])]
    weights = [_TREND_DECAY**age for age in range(len(newest_first))]
    valences = (_valence(_read(text)) for text in newest_first)
    total = sum(valence * weight for valence, weight in zip(valences, weights, strict=True))
    return total / max(sum(weights), 1 + _TREND_DECAY)  # one line is not yet a trend


def _valence(reading: Reading) -> float:
    if reading.emotion in (None, Emotion.SURPRISE):
        return 0
    return -reading.strength if reading.emotion.is_painful else reading.strength
