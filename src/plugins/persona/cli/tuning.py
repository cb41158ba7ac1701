"""`qq-persona history`, `diff`, `rollback` and `drift`."""

from dataclasses import asdict
from typing import Annotated

import typer

from persona.cli.home import Here, chosen_home
from persona.cli.options import AsJson
from persona.cli.terminal import print_json, say, show_table, warn
from persona.core.clock import SystemClock
from persona.core.errors import FileError
from persona.core.home import Home
from persona.operations import snapshots
from persona.operations.drift import measure_drift
from persona.speech.shifts import FEWEST_LINES
from persona.store.versions import Snapshot

_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


def history(
    count: Annotated[int, typer.Option("-n", min=1, help="看最近几个。")] = 20,
    as_json: AsJson = False,
) -> None:
    """角色文件的快照，新的在前。"""
    here = Here.read()
    found = _up_to_date(here.home)[:count]
    if as_json:
        for each in found:
            print_json(each.model_dump(mode="json"))
    elif found:
        zone = here.settings.zone
        rows = (
            (str(s.id), f"{s.at.astimezone(zone):%Y-%m-%d %H:%M}", s.cause, "、".join(s.changed))
            for s in found
        )
        show_table(("快照", "时间", "起因", "变了的文件"), rows)
    else:
        say("还没有快照。先用 qq-persona init 建好角色的文件。")


def diff(
    old: Annotated[str | None, typer.Argument(help="快照的编号；不写就看最近一次改动。")] = None,
    new: Annotated[str | None, typer.Argument(help="不写就和现在的文件比。")] = None,
) -> None:
    """两个快照之间，或者一个快照到现在，改了什么。"""
    home = chosen_home()
    if old is None:
        if len(found := _up_to_date(home)) < 2:
            say("还没有更早的版本可以比。")
            return
        old = str(found[1].id)
    for line in (snapshots.diff(home, old, new) or "没有不同。").split("\n"):
        say(line, _COLOURS.get(line[:1]))


def rollback(snapshot: Annotated[str, typer.Argument(help="快照的编号，见 history。")]) -> None:
    """把角色的文件和世界书恢复成一个快照的样子。记忆不变，不用重启。"""
    home = chosen_home()
    if (taken := snapshots.rollback(home, snapshot, SystemClock())) is None:
        say("文件现在就是这个样子，没有改动。")
        return
    say(f"回到了快照 {snapshot}，变了的文件：{'、'.join(taken.changed)}")
    say(f"想反悔：qq-persona rollback {snapshots.history(home)[1].id}", dim=True)


def drift(as_json: AsJson = False) -> None:
    """最近说的话和以前、和文件里的例句比，有没有走样。"""
    with Here.read().running() as (app, run):
        found = run(measure_drift(app.parts))
    if as_json:
        print_json({"enough": bool(found.measures), "drifted": bool(found.moved), **asdict(found)})
        return
    say(f"最近 {found.recent} 条，以前 {found.earlier} 条，例句 {found.examples} 条", dim=True)
    for measure in found.measures:
        say(f"{'变了' if measure.moved else '正常'}  {measure}", "red" if measure.moved else None)
    if not found.measures:
        say(f"说过的话还太少，看不出来：最近七天和更早各要有 {FEWEST_LINES} 条。")


def _up_to_date(home: Home) -> list[Snapshot]:
    """With what was edited while no bot was running."""
    try:
        snapshots.take_snapshot(home, SystemClock(), snapshots.BY_HAND)
    except FileError as error:
        warn(str(error))
    return snapshots.history(home)
