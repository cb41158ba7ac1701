import pytest

from persona.core.folding import fold, simplified


def test_script_case_and_width_are_folded():
    assert fold("妳們的ＩＰｈｏｎｅ，對嗎？") == "你们的iphone,对吗?"


@pytest.mark.parametrize(
    "pair",
    [
        "睡不著/睡不着",
        "別著急/别着急",
        "寫著作業/写着作业",
        "叫著名字/叫着名字",
        "顯著/显著",
        "著名的原著/著名的原著",
        "回覆/回复",
        "覆蓋/覆盖",
    ],
)
def test_a_character_of_both_scripts_is_read_by_its_word(pair):
    typed, expected = pair.split("/")
    assert simplified(typed) == expected
    assert simplified(expected) == expected


def test_positions_are_kept():
    every_character = "".join(map(chr, range(0x32000)))
    assert len(simplified(every_character)) == len(every_character)
