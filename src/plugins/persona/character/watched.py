"""One Markdown file over time: what it says now, or what it said when it was last whole."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Generic, Literal, TypeVar

from persona.character.folder import Sight
from persona.character.half_saved import is_half_saved
from persona.character.last_good import LastGood
from persona.character.model import Finding, Persona, Style
from persona.core.errors import FileError
from persona.core.files import decode
from persona.core.home import Home

Content = TypeVar("Content", bound=Persona | Style)


@dataclass(frozen=True)
class Version(Generic[Content]):
    content: Content | None
    """None if neither the file nor a last good version can be used."""
    source: Literal["file", "previous"]
    findings: tuple[Finding, ...]


class _Broken(FileError):
    def __init__(self, code: str, cause: str, fix: str, findings: tuple[Finding, ...] = ()) -> None:
        super().__init__(cause, fix)
        self.code = code
        self.findings = findings


class WatchedFile(Generic[Content]):
    def __init__(
        self,
        home: Home,
        name: str,
        parse: Callable[[str], tuple[Content, list[Finding]]],
        sections: Mapping[str, str],
        last_resort: str,
    ) -> None:
        """`last_resort` names, for the operator, what is used when there is no version at all."""
        self._name = name
        self._parse = parse
        self._sections = sections
        self._last_resort = last_resort
        self._last_good = LastGood(home, name)

    def version(self, sight: Sight) -> Version[Content]:
        try:
            return self._accept(sight)
        except _Broken as broken:
            return self._stand_in(broken, sight)

    def write_last_good(self) -> None:
        self._last_good.write()

    def _accept(self, sight: Sight) -> Version[Content]:
        """Parse the file and keep it as the last good version, unless it is absent or broken."""
        if sight.failure:
            raise _Broken("UNREADABLE", *sight.failure)
        if sight.content is None:
            return Version(None, "file", sight.findings)
        try:
            text = decode(sight.content, self._name)
        except FileError as error:
            raise _Broken("UNDECODABLE", error.cause, error.fix) from error
        content, findings = self._parse(text)
        if content.is_empty:
            fix = "在小节标题下面写上内容；不想用这个文件就删掉它"
            raise _Broken("EMPTY", "文件里没有能用的内容", fix, tuple(findings))
        last_good = self._last_good.text()
        if last_good and is_half_saved(text, last_good, self._sections):
            fix = "重新保存一次；如果是有意删的，在末尾加一个换行，并补全没结束的注释或代码块"
            raise _Broken("HALF_SAVED", "文件断在半截，后面的小节不见了，像是没保存完", fix)
        self._last_good.keep(text)
        return Version(content, "file", (*sight.findings, *findings))

    def _stand_in(self, broken: _Broken, sight: Sight) -> Version[Content]:
        content, _ = self._parse(self._last_good.text() or "")
        previous = None if content.is_empty else content
        used = self._last_resort if previous is None else "上一个完好的版本"
        reason = Finding(self._name, 0, broken.code, f"{broken.cause}，先用{used}", broken.fix)
        return Version(previous, "previous", (reason, *sight.findings, *broken.findings))
