"""Options that several commands share."""

from typing import Annotated

import typer

AsJson = Annotated[bool, typer.Option("--json", help="输出 JSON。")]
AsJsonLines = Annotated[bool, typer.Option("--json", help="输出 JSON，一行一个对象。")]
