"""When somebody says that an answer missed the point, the model is shown which one."""

import re
from itertools import takewhile

from persona.core.folding import fold
from persona.core.quoting import quoted
from persona.core.turn import Turn

_MISSED = re.compile(
    r"答非所问|[没不](?:听|看)[懂明]|[听看]不[懂明]|你在?说(?:什么|啥)|我问的(?:不)?是|不是这个意思|理解错"
    r"|没回答|答到哪|说的不是这|驴唇不对|牛头不对|鸡同鸭讲|文不对题|没问你这"
)
_OF_SOMETHING_ELSE = re.compile("[他她]|老师|课|题目|这[本篇部道]|英[语文]|日[语文]|方言")


def repair_note(turn: Turn) -> str | None:
    said = fold(turn.text[:100])
    if not turn.speaker or not _MISSED.search(said) or _OF_SOMETHING_ELSE.search(said):
        return None
    person = turn.speaker.number
    theirs = [m for m in reversed(turn.history) if person in (m.answers, m.speaker.number)]
    theirs = theirs[next((index for index, m in enumerate(theirs) if m.own), len(theirs)) :]
    answer = list(takewhile(lambda message: message.own, theirs))
    if not answer:
        return None
    question = theirs[len(answer) :][:1]
    asked = f"对方说的是{quoted(question[0].text, 60)}，" if question else ""
    answered = quoted(" ".join(message.text for message in reversed(answer)), 60)
    return f"刚才没说到一块：{asked}你回的是{answered}。正面再答一次，没懂就直说，别安慰。"
