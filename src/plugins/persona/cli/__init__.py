"""The terminal's door: the `qq-persona` command."""

import sys
from collections.abc import Sequence
from typing import Annotated

import typer

from persona.cli import (
    chat,
    check,
    clinic,
    doctor,
    growth,
    lint,
    run,
    stage,
    tuning,
    usage,
    why,
    workshop,
)
from persona.cli.avatar import avatar
from persona.cli.backup import backup, restore
from persona.cli.cast import cast_app
from persona.cli.home import CHOSEN
from persona.cli.local import with_optional_model
from persona.cli.lore import lore_app
from persona.cli.memory import memory_app, sleep
from persona.cli.mood import mood_app
from persona.cli.proposals import proposals_app
from persona.cli.relation import relation_app
from persona.cli.story import story_app
from persona.cli.sync import sync_app
from persona.cli.terminal import prepare_streams, warn
from persona.cli.transfer import export, import_
from persona.core.errors import PersonaError
from persona.core.log import log_to_stderr

_app = typer.Typer(
    help="两个 Markdown 文件，变成一个在 QQ 上聊天的角色。当前目录就是它的家。",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,  # they would print local variables, keys included
    context_settings={"help_option_names": ["-h", "--help"]},
)
for _command in (
    run.run,
    chat.chat,
    workshop.init,
    workshop.workshop,
    check.check,
    lint.lint,
    clinic.clinic,
    doctor.doctor,
    why.why,
    stage.theater,
    stage.audition,
    usage.usage,
    growth.growth,
    avatar,
    tuning.history,
    tuning.diff,
    tuning.rollback,
    tuning.drift,
    sleep,
    backup,
    restore,
):
    _app.command()(_command)
_app.command("import")(import_)
_app.command()(export)
_app.add_typer(cast_app, name="cast")
_app.add_typer(memory_app, name="memory")
_app.add_typer(lore_app, name="lore")
_app.add_typer(story_app, name="story")
_app.add_typer(proposals_app, name="proposals")
_app.add_typer(sync_app, name="sync")
_app.add_typer(mood_app, name="mood")
_app.add_typer(relation_app, name="relation")


@_app.callback()
def _choose(
    character: Annotated[
        str | None, typer.Option("--character", "-c", help="对哪个角色操作：编号或名字。")
    ] = None,
) -> None:
    CHOSEN.set(character)


def main(arguments: Sequence[str] | None = None) -> None:
    prepare_streams()
    log_to_stderr("WARNING")
    try:
        _app(with_optional_model(sys.argv[1:] if arguments is None else arguments), "qq-persona")
    except PersonaError as error:
        warn(str(error))
        sys.exit(1)
