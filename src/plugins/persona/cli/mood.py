"""`qq-persona mood …`."""

import typer

mood_app = typer.Typer(help="读一句话的情绪，或者看角色（模拟出来的）心情。", no_args_is_help=True)
