"""The parent's side of the server process: start it, watch it, stop it."""

import json
import os
import re
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from persona.core.errors import FileError, PersonaError
from persona.core.log import logger, redact
from persona.core.text import shorten

# Run as a script, so that the child imports nothing of this package. -P keeps its folder off
# sys.path, where our modules would shadow others.
_COMMAND = (sys.executable, "-P", str(Path(__file__).with_name("child.py")))
_MOST_THREADS = 8  # beyond this a small model waits for memory, not for cores
_STOP_GRACE_SECONDS = 3
_LOG_TAIL_BYTES = 16 * 1024
_LLAMA_ERROR = re.compile(r"^(?:[\d.]+ )?E (.+)", re.MULTILINE)

if sys.platform == "win32":
    _OWN_PROCESS_GROUP = subprocess.CREATE_NEW_PROCESS_GROUP
else:
    _OWN_PROCESS_GROUP = 0


@contextmanager
def run_server(model_file: Path, api_key: str, log_file: Path) -> Iterator[str]:
    """Yields `http://127.0.0.1:port` once the model is loaded."""
    child = _spawn(log_file)
    stopping = threading.Event()

    def report_death() -> None:
        child.wait()
        if not stopping.is_set():
            logger.error(
                "本地模型中途退出了（{}）。重新启动 qq-persona 才能恢复，完整日志在 {}。",
                _why_it_ended(child, log_file),
                log_file,
            )

    try:
        address = _load(child, model_file, api_key)
        if not address:
            raise PersonaError(
                f"载入不了本地模型 {model_file}（{_why_it_ended(child, log_file)}）",
                f"文件损坏就删掉重新下载，内存不够就换小一些的模型；完整日志在 {log_file}",
            )
        threading.Thread(target=report_death, name="local-model-watch", daemon=True).start()
        yield address
    finally:
        stopping.set()
        _stop(child)


def count_threads() -> int:
    """One core stays free: llama.cpp's threads wait for each other, so one held up stalls all."""
    cores = os.cpu_count() or 1
    if sys.platform == "linux":
        cores = len(os.sched_getaffinity(0))  # a container may be held to fewer
    return max(1, min(cores - 1, _MOST_THREADS))


def _spawn(log_file: Path) -> subprocess.Popen[bytes]:
    try:
        log_file.parent.mkdir(parents=True, exist_ok=True)
        with log_file.open("wb") as log:
            return subprocess.Popen(
                _COMMAND,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                # Out of Ctrl-C's reach, so that the parent can finish a reply before it stops.
                start_new_session=True,
                creationflags=_OWN_PROCESS_GROUP,
            )
    except OSError as error:
        raise FileError(
            f"启动不了本地模型（{error}）", f"检查磁盘空间和 {log_file.parent} 的权限"
        ) from error


def _load(child: subprocess.Popen[bytes], model_file: Path, api_key: str) -> str:
    """The child's address, or nothing if it died. A pipe hides the key from process listings."""
    assert child.stdin and child.stdout
    orders = {"model_file": str(model_file), "api_key": api_key, "threads": count_threads()}
    with suppress(OSError):  # it is dead already, and its log says why
        child.stdin.write(json.dumps(orders).encode() + b"\n")
        child.stdin.flush()
    return child.stdout.readline().decode().strip()


def _stop(child: subprocess.Popen[bytes]) -> None:
    assert child.stdin and child.stdout
    with suppress(OSError):
        child.stdin.close()
    child.stdout.close()
    try:
        child.wait(_STOP_GRACE_SECONDS)
    except subprocess.TimeoutExpired:
        child.kill()
        child.wait()


def _why_it_ended(child: subprocess.Popen[bytes], log_file: Path) -> str:
    status = child.wait()
    if status == -9:
        return "被强制结束，多半是内存不够"
    log = _read_tail(log_file)
    # llama.cpp's first error is the cause and the rest its echoes; a crash speaks last.
    errors = _LLAMA_ERROR.findall(log)
    telling_line = errors[0] if errors else log.strip().rpartition("\n")[2]
    return f"退出码 {status}：{shorten(redact(telling_line.strip()), 300) or '日志是空的'}"


def _read_tail(log_file: Path) -> str:
    try:
        with log_file.open("rb") as log:
            log.seek(max(0, log_file.stat().st_size - _LOG_TAIL_BYTES))
            return log.read().decode(errors="replace")
    except OSError:
        return ""
