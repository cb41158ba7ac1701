"""The terminal's door: the `qq-persona` command."""

import gc
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import Annotated

import typer

from persona.cli.terminal import prepare_streams, warn, with_optional_model
from persona.core.errors import PersonaError
from persona.core.log import log_to_stderr

# By the heading that --help shows them under. Only the one that is run gets imported.
_COMMANDS = {
    "运行": {
        "run": "run:run",
        "chat": "chat:chat",
        "doctor": "doctor:doctor",
        "why": "why:why",
        "usage": "usage:usage",
    },
    "写角色": {
        "init": "workshop:init",
        "workshop": "workshop:workshop",
        "check": "check:check",
        "lint": "lint:lint",
        "lore": "lore:lore_app",
        "story": "story:story_app",
        "avatar": "avatar:avatar",
        "cast": "cast:cast_app",
        "theater": "stage:theater",
    },
    "调教": {
        "audition": "stage:audition",
        "proposals": "proposals:proposals_app",
        "drift": "tuning:drift",
        "history": "tuning:history",
        "diff": "tuning:diff",
        "rollback": "tuning:rollback",
    },
    "内心": {
        "memory": "memory:memory_app",
        "sleep": "memory:sleep",
        "mood": "mood:mood_app",
        "relation": "relation:relation_app",
        "growth": "growth:growth",
        "clinic": "clinic:clinic",
    },
    "搬家": {
        "import": "transfer:import_",
        "export": "transfer:export",
        "backup": "backup:backup",
        "restore": "backup:restore",
        "sync": "sync:sync_app",
    },
}


def main(arguments: Sequence[str] | None = None) -> None:
    arguments = with_optional_model(sys.argv[1:] if arguments is None else arguments)
    prepare_streams()
    log_to_stderr("WARNING")
    gc.disable()  # importing makes no garbage, and looking for some takes a fifth of its time
    try:
        app = _build(next(iter(arguments), ""))
    finally:
        gc.freeze()  # or the next collection would go through all of it after all
        gc.enable()
    try:
        app(arguments, "qq-persona")
    except PersonaError as error:
        warn(str(error))
        sys.exit(1)


def _build(first_word: str) -> typer.Typer:
    app = typer.Typer(
        help="两个 Markdown 文件，变成一个在 QQ 上聊天的角色。当前目录就是它的家。",
        callback=_choose,
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,  # they would print local variables, keys included
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    entries = [(panel, *entry) for panel, group in _COMMANDS.items() for entry in group.items()]
    for panel, name, place in [each for each in entries if each[1] == first_word] or entries:
        module, _, attribute = place.partition(":")
        command = getattr(import_module(f"persona.cli.{module}"), attribute)
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name, rich_help_panel=panel)
        else:
            app.command(name, rich_help_panel=panel)(command)
    return app


def _choose(
    character: Annotated[
        str | None, typer.Option("--character", "-c", help="对哪个角色操作：编号或名字。")
    ] = None,
) -> None:
    from persona.cli.home import CHOSEN

    CHOSEN.set(character)
