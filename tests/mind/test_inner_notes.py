"""What the inner life tells the model, given a state and a turn."""

from dataclasses import replace
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from persona.core.chat import Message
from persona.core.modes import Mode
from persona.core.turn import Brief, Marker, Portrait, Scene, Turn
from persona.mind.emotion import Danger, Emotion, Reading
from persona.mind.feelings import Feelings, Heart
from persona.mind.feelings.marker import deltas_in
from persona.mind.modes import Modes
from persona.mind.modesty import Modesty, trait_of
from persona.mind.relations import Bond, Relation, Relations
from persona.mind.relations.address import address_after
from persona.store.database import Database
from persona.store.states import States
from tests.support.world import ACCOUNT, GROUP, QING, private

ZONE = ZoneInfo("Asia/Shanghai")
SHY = Portrait(personality=("脸皮薄 被夸 低头",))
INSULT = Brief(signal=Reading(Emotion.ANGER, 0.8, at_character=True))


def a_turn(*texts, when="03-10 12:00", chat=None, **fields):
    chat, at = chat or private(), datetime.fromisoformat(f"2026-{when}+08:00")
    said = [Message(chat, QING, text, at, addressed=True) for text in texts or ["在吗"]]
    return Turn(chat, Scene.usual_in(chat), at, (said[-1],), tuple(said[:-1]), QING, **fields)


async def briefed(turn, relation=None, **felt):
    states = States(Database(None), "")
    await states.get(Heart, turn.chat)
    states.put(Heart(levels={Emotion[n.upper()]: v for n, v in felt.items()}), turn.chat)
    states.put(relation or Relation(), turn.chat, QING.number)
    modesty = Modesty(states)
    feelings = Feelings(states, ZONE, modesty.shame_shows_at)
    for faculty in (Relations(states, ZONE), feelings, modesty, Modes(ZONE)):
        turn = replace(turn, briefs=(*turn.briefs, await faculty.brief(turn)))
    return turn


def notes(turn):
    return "".join(note for brief in turn.briefs for note in brief.notes)


async def test_at_rest_there_is_only_the_relation():
    turn = await briefed(a_turn(portrait=SHY))
    assert (notes(turn), turn.max_sentences) == ("你跟对方还不熟：不起外号，玩笑收着点。", None)


async def test_a_bond_in_the_files_is_not_contradicted():
    grandmother = Portrait(identity=("与用户的关系：奶奶",))
    assert notes(await briefed(a_turn(portrait=grandmother))) == ""
    assert "还不熟" in notes(await briefed(a_turn(portrait=grandmother, chat=GROUP)))


async def test_the_top_two_at_40_are_offered():
    said = notes(await briefed(a_turn(), anger=75, anxiety=45, sadness=41, joy=39))
    assert "很生气（话短而硬，叫人叫全名），也有点不安（句子断开，字词重复），最多露一种" in said
    assert "难过" not in said


async def test_modesty_moves_only_the_threshold_of_shame():
    bold = Portrait(personality=("厚脸皮",))
    assert "害臊" in notes(await briefed(a_turn(portrait=SHY), shame=33))
    assert "害臊" not in notes(await briefed(a_turn(portrait=bold), shame=40))
    assert "不安" not in notes(await briefed(a_turn(portrait=SHY), anxiety=39))


@pytest.mark.parametrize(
    ("chat", "trust", "felt", "sentences", "words"),
    [
        (private(), 20, {"shame": 25}, 1, "顶一句"),
        (private(), 20, {"shame": 25, "surprise": 40}, 4, "不超过 22 字"),
        (private(), 80, {"shame": 25}, 3, "[[心想:…]]"),
        (GROUP, 80, {"shame": 25}, 1, "顶一句"),
        (private(), 80, {"shame": 60, "anger": 50}, None, "生气"),
    ],
)
async def test_the_exits_of_high_modesty(chat, trust, felt, sentences, words):
    turn = await briefed(a_turn(chat=chat, portrait=SHY), Relation(trust=trust), **felt)
    assert turn.max_sentences == sentences
    assert words in notes(turn)


async def test_in_danger_it_adds_nothing():
    turn = a_turn("嗯", "…", when="09-25 02:00", portrait=SHY, briefs=(Brief(signal=Danger()),))
    turn = await briefed(turn, Relation(bond=Bond.FRIEND, closeness=90), shame=90, joy=90)
    assert (notes(turn), turn.max_sentences) == ("", None)


async def test_everything_at_once_is_within_220_characters():
    portrait = replace(SHY, guidance={"深夜": ("字" * 60,)})
    relation = Relation(bond=Bond.PET_KEEPER, address="字" * 12, trust=99)
    turn = await briefed(a_turn(when="09-25 02:00", portrait=portrait), relation, shame=69, fear=69)
    assert len([brief for brief in turn.briefs if brief.notes]) == 4
    assert len(notes(turn)) <= 220


@pytest.mark.parametrize(
    ("identity", "personality", "trait"),
    [
        ("性别：女", "", 62),
        ("24岁，男生", "", 38),
        ("性別：女性", "随和", 62),
        ("性别：非二元", "", 50),
        ("名字：小美，她是大家的姐姐", "", 50),
        ("喜欢：女生", "", 50),
        ("性别：男", "容易害羞", 72),
        ("性别：女", "不容易害羞", 20),
        ("性别：女", "没羞没臊", 0),
        ("性别：女", "害羞 羞耻度：0", 0),
        ("性别：女", "羞耻度 999", 100),
        ("性别：男", "蔫坏 对方害羞的时候 逗两句", 38),
    ],
)
def test_the_trait(identity, personality, trait):
    assert trait_of(Portrait(identity=(identity,), personality=(personality,))) == trait


@pytest.mark.parametrize(
    ("turn", "mode"),
    [
        (a_turn("吃了吗"), Mode.DAILY),
        (a_turn("好累", when="03-10 15:00"), Mode.DAILY),
        (a_turn("吃了吗", when="03-10 23:00"), Mode.DAILY),
        (a_turn("还记得那次吗，睡不着", when="03-10 23:00"), Mode.LATE_NIGHT),
        (a_turn("吃了吗", when="03-10 02:00"), Mode.LATE_NIGHT),
        (a_turn("以前我们老去那家"), Mode.RECALL),
        (a_turn("十点以前到"), Mode.DAILY),
        (a_turn("上次那本书"), Mode.DAILY),
        (a_turn("上次那本书", briefs=(Brief(recalled=("1",)),)), Mode.RECALL),
        (a_turn("吃了吗", when="09-25 12:00"), Mode.FESTIVAL),
        (a_turn("你记错了", when="09-25 02:00"), Mode.CONFLICT),
        (a_turn("嗯", "滚", briefs=(INSULT,)), Mode.CONFLICT),
        (a_turn("@你 嗯", "[微笑]", when="03-10 02:00"), Mode.SILENCE),
        (a_turn("……", "🙂"), Mode.SILENCE),
        (a_turn("吃了吗", "嗯"), Mode.DAILY),
        (a_turn("嗯", "？"), Mode.DAILY),
        (a_turn("[图片]", "[图片]"), Mode.DAILY),
    ],
)
async def test_the_mode(turn, mode):
    assert (await Modes(ZONE).brief(turn)).signal is mode


async def test_unanswered_it_does_not_press():
    turn = a_turn()
    own = Message(turn.chat, ACCOUNT, "后来呢", turn.at - timedelta(minutes=6), own=True)
    assert "别追问" in notes(await briefed(replace(turn, new=(), history=(own,))))


async def test_a_festival_joins_the_night_and_a_solemn_one_is_not_cheered():
    assert "今天是中秋节。夜深了" in notes(await briefed(a_turn(when="09-25 02:00")))
    assert "别祝快乐" in notes(await briefed(a_turn(when="04-05 12:00")))


@pytest.mark.parametrize(
    ("written", "deltas"),
    [
        ("喜悦+10", {Emotion.JOY: 10}),
        ("憤怒 ＋２０，信任−5", {Emotion.ANGER: 20, Emotion.TRUST: -5}),
        ("不开心+8 害羞:+999", {Emotion.SADNESS: 8, Emotion.SHAME: 60}),
        ("喜悦", {}),
        ("饥饿+10", {}),
    ],
)
def test_the_marker(written, deltas):
    assert deltas_in([Marker("心情", written)]) == deltas


@pytest.mark.parametrize(
    ("text", "address"),
    [
        ("@你 以后叫我青青吧", "青青"),
        ("你好，叫我小青就行", "小青"),
        ("别叫我老板了", ""),
        ("别叫我起床", "老板"),
        ("明天八点叫我", "老板"),
        ("以后叫我起床", "老板"),
        ("到了叫我一声就行", "老板"),
        ("他们都叫我胖子", "老板"),
        ("你可以叫我什么", "老板"),
    ],
)
def test_what_to_call_them(text, address):
    assert address_after(text, "老板") == address
