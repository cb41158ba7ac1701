"""Every bound of the inner life, and its convergence, under any run of events."""

import json
from datetime import timedelta
from itertools import pairwise
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from persona.core.turn import Marker
from persona.mind.emotion import Emotion, Reading
from persona.mind.feelings import AT_REST, NATURES, Heart
from persona.mind.feelings.marker import deltas_in
from persona.mind.feelings.nature import faded, moved, showing
from persona.mind.growth import Anchor, Leanings
from persona.mind.growth.anchor import Anchors
from persona.mind.growth.days import Day, Totals
from persona.mind.growth.ledger import Ledger, advanced
from persona.mind.growth.practice import practice_of
from persona.mind.modesty.level import LARGEST_PUSH, LARGEST_STEP, exit_for, next_level, push_of
from persona.mind.relations import Bond, Relation, tone_of
from tests.support.clock import NOON

TINY = 1e-6
TODAY = NOON.date()
percent = st.floats(0, 100)
emotions = st.sampled_from(Emotion)
levels = st.fixed_dictionaries(dict.fromkeys(Emotion, percent))
deltas = st.dictionaries(emotions, st.floats(-1000, 1000, allow_subnormal=False))
counts = st.integers(0, 10) | st.integers(0, 10**6)
days = st.builds(Day, **dict.fromkeys(Day.model_fields, counts))
readings = st.builds(Reading, st.none() | emotions, st.floats(0, 1), st.booleans())


@given(levels, deltas, st.none() | percent)
def test_a_move_stays_in_range_keeps_its_direction_and_is_within_60(before, asked, closeness):
    after = moved(before, asked, closeness)
    assert all(0 <= level <= 100 for level in after.values())
    assert sum(abs(after[each] - before[each]) for each in Emotion) <= 60 + TINY
    for each in Emotion:
        change, delta = after[each] - before[each], asked.get(each, 0)
        assert change * delta >= -TINY
        assert abs(change) <= abs(delta) * 1.35 + TINY


@pytest.mark.parametrize(("closeness", "left"), [(0, 66), (100, 53), (None, 60)])
def test_the_way_back_is_scaled_by_closeness_and_not_damped(closeness, left):
    after = moved({**AT_REST, Emotion.ANGER: 80}, {Emotion.ANGER: -20}, closeness)
    assert after[Emotion.ANGER] == pytest.approx(left)


@given(emotions, st.floats(1, 60))
def test_the_same_push_moves_it_less_each_time(emotion, size):
    run = [AT_REST]
    for _ in range(12):
        run.append(moved(run[-1], {emotion: size}, 50))
    steps = [later[emotion] - earlier[emotion] for earlier, later in pairwise(run)]
    assert all(0 < later < earlier for earlier, later in pairwise(steps))


@given(st.lists(st.tuples(deltas, st.integers(-600, 6000), percent), max_size=25))
def test_any_run_of_deltas_stays_in_range_and_then_comes_to_rest(run):
    heart, now = Heart(), NOON
    for asked, minutes, closeness in run:
        now += timedelta(minutes=minutes)
        heart.feel(asked, now, closeness)
        assert all(0 <= level <= 100 for level in heart.levels_at(now).values())
    later = [heart.levels_at(now + timedelta(days=n)) for n in (0, 1, 5, 45)]
    for each in Emotion:
        gaps = [abs(at[each] - AT_REST[each]) for at in later]
        assert gaps == sorted(gaps, reverse=True)
        assert gaps[-1] < 0.01
    assert showing(later[-1]) == []


@pytest.mark.parametrize("emotion", Emotion)
def test_each_emotion_halves_in_its_own_time(emotion):
    baseline, hours, _, _ = NATURES[emotion]
    assert faded({emotion: baseline + 40}, timedelta(hours=hours))[emotion] == baseline + 20


def test_sleep_is_eight_hours_once():
    heart = Heart(levels={Emotion.ANGER: 85}, at=NOON)
    assert (heart.sleep(NOON), heart.sleep(NOON)) == (True, False)
    assert heart.levels_at(NOON)[Emotion.ANGER] == 25


def test_the_trail_is_short_however_long_it_lives():
    heart = Heart()
    for half_hours in range(400):
        heart.feel({Emotion.JOY: 5}, NOON + timedelta(minutes=30 * half_hours), 0)
    assert (len(heart.trail), heart.trail[-1].pleasant) == (120, 10)


@given(st.text("喜悦愤怒+-＋0123456789.e， ", max_size=400))
def test_no_marker_asks_for_more_than_60(written):
    assert all(0 < abs(d) <= 60 for d in deltas_in([Marker("心情", written)] * 3).values())


@given(percent, percent, levels, st.floats(-10, 10))
def test_modesty_takes_capped_steps_and_settles(trait, start, felt, tone):
    assert abs(push_of(felt)) <= LARGEST_PUSH
    run = [start]
    for _ in range(30):
        run.append(next_level(trait, run[-1], felt, tone))
    assert all(0 <= level <= 100 for level in run)
    assert all(abs(b - a) <= LARGEST_STEP + TINY for a, b in pairwise(run))
    assert abs(run[-1] - run[-2]) < 0.001


@given(percent, percent)
def test_modesty_returns_to_the_trait(trait, level):
    for _ in range(30):
        level = next_level(trait, level, AT_REST, 0)
    assert level == pytest.approx(trait, abs=0.001)


@given(percent, levels, st.floats(40, 100))
def test_anger_breaks_modesty(trait, felt, anger):
    felt[Emotion.ANGER] = anger
    assert next_level(trait, trait, felt, 10) <= trait
    assert exit_for(100, felt, 100, alone=True) is None


@given(percent, percent, st.lists(st.tuples(st.integers(0, 600), readings), max_size=70))
def test_no_day_of_talk_moves_a_relation_far(closeness, trust, talk):
    relation = Relation(closeness=closeness, trust=trust)
    for minutes, reading in talk:
        relation.meet(NOON + timedelta(minutes=minutes), reading)
        assert 0 <= relation.closeness <= 100
        assert 0 <= relation.trust <= 100
    assert -3 - TINY <= relation.closeness - closeness <= 3.2
    assert -12 - TINY <= relation.trust - trust <= 4.8


def test_a_flood_is_worth_one_message():
    flooded, greeted = Relation(), Relation()
    greeted.meet(NOON, Reading())
    for second in range(500):
        flooded.meet(NOON + timedelta(seconds=second), Reading())
    assert flooded.closeness == greeted.closeness > 0


@given(st.sampled_from(Bond), st.floats())
def test_every_bond_has_a_tone_at_any_stored_closeness(bond, closeness):
    assert 2 <= tone_of(Relation(bond=bond, closeness=closeness)).silent_days <= 14


@given(st.lists(days, max_size=20), days)
def test_leanings_drift_slowly_within_bounds_and_settle(past, usual):
    run = [Leanings()]
    for day in [*past, *[usual] * 350]:
        run.append(run[-1].after(day))
    for before, after in pairwise(run):
        assert all(20 <= n <= 80 and abs(n - getattr(before, key)) <= 0.505 for key, n in after)
    assert run[-1] == run[-2]
    assert 0.7 <= run[-1].patience <= 1.3


@given(st.dictionaries(st.integers(-2, 40), days, max_size=12))
def test_the_same_input_gives_the_same_growth_and_no_new_revision(by_age):
    counted = {TODAY - timedelta(days=age): day for age, day in by_age.items()}
    once = advanced(Ledger(), Leanings(), counted, TODAY)
    assert advanced(*once, counted, TODAY) == once
    assert advanced(*once, {}, TODAY) == once
    assert once[0].totals.experience <= 61 * len(counted)


def test_the_ledger_and_the_anchors_keep_their_length_and_lose_no_experience():
    day = Day(replies=300, people=2, notes=1, openings=1)
    counted = {TODAY - timedelta(days=age): day for age in range(450)}
    ledger, _ = advanced(Ledger(), Leanings(), counted, TODAY)
    assert (len(ledger.days), ledger.totals.experience) == (400, 450 * day.experience)
    assert ledger.milestones["连续聊了 365 天"] == TODAY - timedelta(days=449 - 364)
    assert len(ledger.milestones) <= 100
    anchors = Anchors()
    for each in sorted(counted):
        anchors = anchors.with_(Anchor(day=each)).with_(Anchor(day=each, revision=1))
    assert [each.day for each in anchors.daily] == sorted(counted)[-180:]


@given(st.builds(Totals, **dict.fromkeys(Totals.model_fields, counts)), counts, counts, counts)
def test_practice_is_six_whole_numbers_up_to_100(totals, total, recalls, corrections):
    memories = SimpleNamespace(total=total, recalls=recalls, corrections=corrections)
    practice = practice_of(totals, memories)
    scores = [each.score for each in practice.dimensions]
    assert len(scores) == 6
    assert all(type(n) is int and 0 <= n <= 100 for n in (*scores, practice.overall))


@given(st.floats() | st.integers())
def test_stored_values_out_of_range_are_brought_back(wild):
    def load(kind, **fields):
        return kind.model_validate_json(json.dumps(fields))

    heart = load(Heart, levels={"愤怒": wild}, at="2030-01-01T00:00:00", attacks=-5)
    assert 0 <= heart.levels_at(NOON)[Emotion.ANGER] <= 100
    relation = load(Relation, closeness=wild, trust=wild, visits=-9, day=str(TODAY))
    relation.meet(NOON, Reading())
    assert 0 <= relation.closeness <= 100
    assert 20 <= load(Leanings, warmth=wild).warmth <= 80
