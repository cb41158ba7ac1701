"""`qq-persona run`."""

import gc

from persona.cli.first_run import settle_in
from persona.cli.local import LocalOption, using_model
from persona.core.log import log_to_stderr


def run(local: LocalOption = None) -> None:
    """启动，等 QQ 客户端连上来。"""
    log_to_stderr("INFO")
    here = settle_in(needs_model=local is None, has_console=True)
    server = here.server
    with using_model(here, local):
        gc.disable()  # until the host has started: importing makes no garbage to look for
        from persona.qq.host import serve  # NoneBot takes a second to import

        serve(server, here.environment)
