"""The one read that every turn starts with, made without leaving the event loop.

In WAL mode a reader never waits for a writer, so it takes microseconds. Through the driver's thread
it would take a millisecond, and longer behind a write.
"""

import sqlite3
from pathlib import Path

from persona.store.failures import as_store_error


class Peephole:
    def __init__(self, file: Path) -> None:
        self._file = file
        self._connection: sqlite3.Connection | None = None

    def look(self) -> list[tuple[int]]:
        """The revision. Raises `StoreError` rather than wait."""
        with as_store_error("读数据库失败"):
            self._connection = self._connection or sqlite3.connect(self._file, timeout=0)
            return self._connection.execute("SELECT number FROM revision").fetchall()

    def close(self) -> None:
        if self._connection:
            self._connection.close()
