"""The last version of a file that could be used, kept so that it outlives a restart."""

from pathlib import Path

from persona.character.looking import is_only_looking
from persona.core.errors import FileError
from persona.core.files import read_text, write_text
from persona.core.home import Home
from persona.core.log import logger


class LastGood:
    def __init__(self, home: Home, file_name: str) -> None:
        self._home = home
        self._path = home.data / "last-good" / home.member / file_name
        self._text: str | None = None
        self._unwritten: str | None = None
        self._has_warned = False

    def text(self) -> str | None:
        if self._text is None:
            try:
                self._text = read_text(self._checked_path())
            except FileError as error:
                self._warn_once(error)
        return self._text

    def keep(self, text: str) -> None:
        if text != self.text():
            self._text = self._unwritten = text

    def write(self) -> None:
        if self._unwritten is None or is_only_looking():
            return
        text, self._unwritten = self._unwritten, None
        try:
            write_text(self._checked_path(), text)
        except FileError as error:
            self._warn_once(error)

    def _checked_path(self) -> Path:
        if not self._home.holds(self._path):
            raise FileError("data 指向了主目录外面", "把它换成普通的文件夹")
        return self._path

    def _warn_once(self, error: FileError) -> None:
        if not self._has_warned:
            self._has_warned = True
            logger.warning(
                "{} 在 data/last-good 里的备份用不了，聊天不受影响：{}", self._path.name, error
            )
