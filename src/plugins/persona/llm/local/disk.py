"""Writing large files into the models folder."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from persona.core.errors import FileError
from persona.core.log import logger


@contextmanager
def sole_writer(folder: Path) -> Iterator[None]:
    """Make `folder` and keep other starts out of it. A failed write becomes a `FileError`."""
    lock = FileLock(folder / ".lock")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        try:
            lock.acquire(blocking=False)
        except Timeout:
            logger.info("另一个进程正在准备这个模型，等它完成")
            lock.acquire()
        try:
            yield
        finally:
            lock.release()
    except OSError as error:
        raise FileError(
            f"写不了 {folder}（{error.strerror or error}）", "检查磁盘空间和文件夹的权限"
        ) from error


def require_space(folder: Path, needed_bytes: int) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    free_bytes = shutil.disk_usage(folder).free
    if free_bytes < needed_bytes:
        raise FileError(
            f"磁盘空间不够：模型需要 {needed_bytes / 1e6:.0f} MB，"
            f"{folder} 只剩 {free_bytes / 1e6:.0f} MB",
            "腾出空间再试",
        )
