"""The lint's targets on the public samples, and the benchmark that reports them."""

import json

import pytest

from benchmarks import lint_accuracy
from benchmarks.lint_accuracy import HUMAN_LINES, REPLIES, TARGETS, block_rate, load_groups


@pytest.mark.parametrize("group", TARGETS)
def test_the_block_rate_meets_its_target(shared, group):
    rate = block_rate(load_groups(shared / "eval")[group])
    assert TARGETS[group].is_met_by(rate), f"{rate:.1%}, wanted {TARGETS[group]}"


def test_length_does_not_count_as_a_block():
    assert block_rate(["猫" * 200, "到了\n" * 9]) == 0


def test_absent_samples_are_named(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("sys.argv", ["lint_accuracy.py", str(tmp_path)])
    with pytest.raises(SystemExit, match="2"):
        lint_accuracy.main()
    assert f"no {REPLIES} or {HUMAN_LINES} in {tmp_path}" in capsys.readouterr().err


def test_a_missed_target_is_reported(tmp_path, capsys):
    for name in (REPLIES, HUMAN_LINES):
        (tmp_path / name).write_text(json.dumps({"text": "吃了", "source": "chat"}), "utf-8")
    assert not lint_accuracy.report_accuracy(load_groups(tmp_path))
    assert capsys.readouterr().out.count("MISSED") == 2
