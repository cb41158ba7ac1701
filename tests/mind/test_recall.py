"""Finding memories by their words."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.recall import HUMAN_LINES, STORES, accuracy, index_of, read, stirred
from persona.mind.memory import dictionary, words
from persona.mind.memory.index import Index, search
from persona.mind.memory.query import has_topic
from tests.support.recall_cases import RECALLS, SMALL_TALK

MEMORIES = list(RECALLS)


def fitting(texts, query, **options):
    return [texts[hit.key] for hit in search([index_of(texts)], query, 5, **options) if hit.fits]


def keys(index, query):
    return [hit.key for hit in search([index], query, 10)]


@pytest.mark.parametrize("memory", RECALLS)
def test_a_message_brings_up_its_memory_alone_or_among_others(memory):
    for message in RECALLS[memory]:
        assert fitting([memory], message) == [memory], message
        assert memory in fitting(MEMORIES, message, speaker="阿青")[:2], message


@pytest.mark.parametrize("line", SMALL_TALK)
def test_small_talk_brings_up_nothing(line):
    assert fitting(MEMORIES, line, speaker="阿青", context="我家猫叫团子") == []
    assert not any(fitting([memory], line) for memory in MEMORIES)


def test_only_a_message_with_a_topic_is_worth_an_embedding():
    assert not any(map(has_topic, ["在吗", "哈哈哈", "今天好累", "下周见", ""]))
    assert all(map(has_topic, ["我对什么过敏", "我多大了", "吉他弦断了"]))


def test_a_pronoun_is_resolved_by_the_lines_before():
    texts = ["表哥在深圳开店", "表姐在北京教书"]
    assert fitting(texts, "他最近怎么样", context="昨天碰到我表哥了") == texts[:1]
    assert fitting(texts, "他最近怎么样") == []


def test_the_speakers_memory_comes_before_a_like_one_of_someone_else():
    texts = ["阿青对花生过敏", "老周对虾过敏"]
    assert fitting(texts, "我对什么过敏", speaker="阿青")[0] == texts[0]
    assert fitting(texts, "我对什么过敏", speaker="老周")[0] == texts[1]


def test_a_question_about_the_character_is_answered_from_its_own_memories():
    chat, canon = index_of(["阿青今年23岁"]), Index(own=True)
    canon.add(7, "小满今年19岁")
    assert [hit.key for hit in search([chat, canon], "你多大了", 5) if hit.fits] == [7]
    assert [hit.key for hit in search([chat, canon], "我多大了", 5) if hit.fits] == [0]


def test_the_best_memory_leads_to_one_that_shares_no_word_with_the_message():
    assert keys(index_of(["表哥叫李明", "李明开了家面馆", "阿青怕打雷"]), "表哥") == [0, 1]


def test_adding_again_replaces_and_weight_decides_between_equals():
    index = index_of(["喜欢芒果", "喜欢芒果"])
    index.add(0, "喜欢芒果", 1.2)
    assert keys(index, "芒果") == [0, 1]
    index.add(0, "", terms=words.terms("怕打雷"))
    assert (keys(index, "芒果"), keys(index, "打雷"), len(index)) == ([1], [0], 2)
    index.remove(1)
    index.remove(99)
    assert (keys(index, "芒果"), len(index)) == ([], 1)


@given(st.lists(st.tuples(st.integers(-3, 5), st.sampled_from([None, *MEMORIES[:4]]))))
def test_any_edits_leave_what_a_fresh_index_would_hold(edits):
    edited, fresh = Index(), Index()
    for key, text in edits:
        edited.add(key, text) if text else edited.remove(key)
    for key, text in dict(edits).items():
        if text:
            fresh.add(key, text)
    assert search([edited], "阿青的猫和花生", 10) == search([fresh], "阿青的猫和花生", 10)


@given(st.text())
def test_any_text_can_be_kept_and_searched_for(text):
    index = index_of([text, text])
    assert set(keys(index, text)) <= {0, 1}
    index.remove(0)
    index.remove(1)
    assert keys(index, text) == []


def test_the_oldest_memory_is_found_among_very_many():
    index, filler = index_of(["阿青对花生过敏"]), words.terms("阿青买了花生")
    for key in range(1, 20_000):
        index.add(key, "", terms=filler)
    assert keys(index, "阿青是不是花生过敏")[0] == 0


def test_searching_while_another_thread_edits():
    index = index_of(MEMORIES)

    def edit():
        for key in range(100, 2000):
            index.add(key, "", terms="花生 阿青")
            index.remove(max(100, key - 5))

    with ThreadPoolExecutor() as pool:
        editing = pool.submit(edit)
        assert all(keys(index, "花生过敏")[0] == 0 for _ in range(100))
        editing.result()


def test_case_width_and_script_are_folded():
    assert words.terms("對蝦過敏，用ＩＰｈｏｎｅ") == words.terms("对虾过敏,用iphone")


def test_words_are_cut_by_likelihood():
    assert dictionary.cut("研究生命的起源") == ["研究", "生命", "的", "起源"]


def test_the_dictionary_is_loaded_late_and_quietly():
    script = """
import sys
from persona.mind.memory import dictionary, index, likeness, words
index.search([index.Index()], "我对什么过敏", 5)
likeness.essence("猫")
assert not dictionary._by_initial
words.terms("记忆")
assert dictionary._by_initial and "jieba" not in sys.modules
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, check=False)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")


def test_the_targets_are_met_on_the_held_out_stores(shared):
    first, top_five, _ = accuracy(read(shared / "eval" / STORES)[1::2])
    assert first >= 0.80
    assert top_five >= 0.70


def test_strangers_lines_seldom_bring_anything_up(shared):
    lines = [line["text"] for line in read(shared / "eval" / HUMAN_LINES)][1::6]
    assert stirred(read(shared / "eval" / STORES), lines, 10) < 0.05
