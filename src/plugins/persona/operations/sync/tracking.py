"""Which side has changed which file since the two last agreed."""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from pydantic import BaseModel

from persona.core.errors import PersonaError
from persona.operations.sync.git import Tree
from persona.operations.sync.layout import Place
from persona.store.states import State

Prints = dict[str, str]
"""A digest of each file by a digest of its path, since a path may hold somebody's number."""


class Conflict(PersonaError):
    """Going on would overwrite something, so nothing was."""


class Agreed(BaseModel):
    """The two may differ: a line added to a page by hand is spelt out in full here."""

    here: Prints = {}
    there: Prints = {}
    sent: Prints | None = None
    """A push that may have arrived, though its answer did not."""


class Synced(State):
    """In the store, so that processes share it and a backup holds the one that fits it."""

    key = "synced"

    remote: str = ""
    places: dict[Place, Agreed] = {}

    def is_level_with(self, trees: Mapping[Place, Tree]) -> bool:
        return all(
            (agreed := self.places.get(place)) and agreed.here == agreed.there == prints(tree)
            for place, tree in trees.items()
        )


@dataclass
class Differences:
    """Files, as `place/path`."""

    ours: list[str] = field(default_factory=list)
    theirs: list[str] = field(default_factory=list)
    both: list[str] = field(default_factory=list)

    def __bool__(self) -> bool:
        return bool(self.ours or self.theirs or self.both)

    def add(self, place: Place, here: Tree, there: Tree, agreed: Agreed) -> None:
        for path in sorted(path for path in here | there if here.get(path) != there.get(path)):
            key = _digest(path.encode())
            if _print(there, path) == agreed.there.get(key):
                self.ours.append(f"{place}/{path}")
            elif _print(here, path) == agreed.here.get(key):
                self.theirs.append(f"{place}/{path}")
            else:
                self.both.append(f"{place}/{path}")


def prints(tree: Tree) -> Prints:
    return {_digest(path.encode()): _digest(content) for path, content in tree.items()}


def last_agreed(synced: Synced, place: Place, there: Tree) -> Agreed:
    """A remote that was emptied is a new one, and not an order to delete everything."""
    agreed = synced.places.get(place, Agreed()) if there else Agreed()
    return Agreed(here=agreed.sent, there=agreed.sent) if agreed.sent == prints(there) else agreed


def after_pull(before: Agreed, here: Tree, there: Tree, kept: Iterable[str]) -> Agreed:
    """The files that were `kept` as they are here still count as changed."""
    keys = {_digest(path.encode()) for path in kept}
    taken = {key: digest for key, digest in prints(here).items() if key not in keys}
    earlier = {key: digest for key, digest in before.here.items() if key in keys}
    return Agreed(here=taken | earlier, there=prints(there))


def some_of(names: list[str]) -> str:
    return "、".join(names[:5]) + (f" 等 {len(names)} 个文件" if len(names) > 5 else "")


def _print(tree: Tree, path: str) -> str | None:
    return _digest(tree[path]) if path in tree else None


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:24]
