"""Push, pull and verify. The home is the working copy: what it holds now is what is compared."""

import asyncio
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from pathlib import Path

from persona.character.cast import Role, is_vacant, roles
from persona.core.errors import SettingsError
from persona.operations.backup import dated_path
from persona.operations.bundle.exporting import gather, save
from persona.operations.bundle.importing import move_in, update
from persona.operations.bundle.rows import checked
from persona.operations.sync.git import Branch, Git, SyncError, Tree, require_git
from persona.operations.sync.layout import (
    HEADING,
    HOME_PAGE,
    Place,
    Trees,
    heading_of,
    home_page,
    is_ours,
    join,
    split,
)
from persona.operations.sync.remotes import Gitea, PlainRemote, Remote
from persona.operations.sync.tracking import (
    Agreed,
    Conflict,
    Differences,
    Synced,
    after_pull,
    last_agreed,
    prints,
    some_of,
)
from persona.operations.troupe import Troupe

_CHOOSE = "两边都没有动。以本地为准用 sync push --force，以远端为准用 sync pull --force"


@dataclass(frozen=True)
class Pulled:
    role: Role
    files: list[str]
    replaced: Path | None = None
    """An export of the character as it was."""


@dataclass(frozen=True)
class _There:
    git: Git
    branches: dict[Place, Branch]
    commits: dict[Place, str | None]
    trees: Trees
    front_page: bytes | None

    @property
    def has_character(self) -> bool:
        return HEADING in self.trees[Place.STATE]

    @property
    def has_people(self) -> bool:
        return self.has_character and not heading_of(self.trees[Place.STATE])[1]


class Sync:
    def __init__(self, troupe: Troupe) -> None:
        self._common, self._states = troupe.common, troupe.states
        self._settings = settings = troupe.common.settings.sync
        self._token = settings.token.get_secret_value() if settings.token else None
        if settings.gitea_url and self._token:
            self._remote: Remote = Gitea(settings.gitea_url, self._token)
        elif settings.remote:
            self._remote = PlainRemote(settings.remote)
        else:
            fix = "在 .env 里填 PERSONA__SYNC__ 下的 GITEA_URL 和 TOKEN，或者 REMOTE"
            raise SettingsError("还没有设置同步到哪里", fix)
        require_git()

    def local(self) -> list[Role]:
        home = self._common.home
        return [role for role in roles(home) if role.home.member or not is_vacant(home)]

    async def remote(self) -> list[str]:
        """The IDs that can be pulled."""
        return await self._remote.characters(self._git("listing"))

    async def push_if_changed(self, role: Role) -> None:
        """It does not touch the network unless something has changed here."""
        here = await self._here(role, public=not self._settings.people)
        if not await asyncio.to_thread((await self._synced(role)).is_level_with, here):
            await self.push(role)

    async def push(self, role: Role, *, force: bool = False) -> list[str]:
        """The files that changed. Even with `force`, what was there stays in the history."""
        async with self._lock(role.id):
            there = await self._there(role.id, create=True)
            if there.has_people and not self._settings.people and not force:
                fix = "要同步它们就设 PERSONA__SYNC__PEOPLE=true；要撤下就加 --force"
                raise Conflict(f"远端的 {role.id} 带着关于别人的数据，这次推送会去掉它们", fix)
            here = await self._here(role, public=not self._settings.people)
            synced = await self._synced(role)
            found = await asyncio.to_thread(_compare, here, there, synced)
            if found.both and not force:
                raise _conflict(role, found)
            if found.theirs and not force:
                cause = f"远端的 {role.id} 有新的改动：{some_of(found.theirs)}"
                raise Conflict(cause, "两边都没有动。先运行 qq-persona sync pull")
            for place in Place:
                await self._send(role, place, here[place], there, synced)
            return [*found.ours, *found.theirs, *found.both]

    async def pull(self, character_id: str, *, force: bool = False) -> Pulled:
        """Changes to different files are merged. With `force`, the remote wins a conflict."""
        async with self._lock(character_id):
            there = await self._there(character_id, create=False)
            if not there.has_character:
                raise SyncError(f"远端没有 {character_id}", "先在它所在的地方运行 sync push")
            if role := next((each for each in self.local() if each.id == character_id), None):
                return await self._merge(role, there, force)
            if not there.trees[Place.WIKI]:
                raise SyncError(f"远端 {character_id} 的百科是空的", "在它所在的地方再推送一次")
            bundle = await asyncio.to_thread(join, there.trees, self._common.clock.now())
            role = await move_in(self._common, bundle)
            await self._note_pull(role, there, Synced(), [])
            return Pulled(
                role, [f"{place}/{path}" for place in Place for path in there.trees[place]]
            )

    async def verify(self, role: Role) -> Differences:
        """It changes nothing, and raises if what is there could not be restored."""
        async with self._lock(role.id):
            there = await self._there(role.id, create=False)
        if there.has_character:
            bundle = await asyncio.to_thread(join, there.trees, self._common.clock.now())
            await asyncio.to_thread(checked, bundle.tables)
        here = await self._here(role, public=not self._settings.people)
        return await asyncio.to_thread(_compare, here, there, await self._synced(role))

    async def _merge(self, role: Role, there: _There, force: bool) -> Pulled:
        common, synced = self._common, await self._synced(role)
        old = await gather(common, role, public=not there.has_people)
        merged = await asyncio.to_thread(split, old)
        found, replaced = _compare(merged, there, synced), None
        if found.both and not force:
            raise _conflict(role, found)
        if taken := [*found.theirs, *found.both]:
            for where, _, path in (name.partition("/") for name in taken):
                tree, theirs = merged[Place(where)], there.trees[Place(where)]
                tree.pop(path, None)
                tree |= {path: theirs[path]} if path in theirs else {}
            new = await asyncio.to_thread(join, merged, common.clock.now())
            replaced = dated_path(role.home, f"{role.id}-before-pull", common.clock.now(), ".json")
            await asyncio.to_thread(save, old, replaced)
            await update(common, role, old, new)
        await self._note_pull(role, there, synced, found.ours)
        return Pulled(role, taken, replaced)

    async def _note_pull(self, role: Role, there: _There, before: Synced, kept: list[str]) -> None:
        here, synced = await self._here(role, public=not there.has_people), self._fresh(role)
        for place, tree in there.trees.items():
            own = [name.partition("/")[2] for name in kept if name.startswith(f"{place}/")]
            agreed = last_agreed(before, place, tree)
            synced.places[place] = after_pull(agreed, here[place], tree, own)
        await self._keep(role, synced)

    async def _send(
        self, role: Role, place: Place, tree: Tree, there: _There, synced: Synced
    ) -> None:
        theirs, sent = there.trees[place], await asyncio.to_thread(prints, tree)
        changes = {p: tree.get(p) for p in tree | theirs if tree.get(p) != theirs.get(p)}
        if place is Place.WIKI and (front := home_page(str(role), tree)) != there.front_page:
            changes[HOME_PAGE] = front
        if changes:
            agreed = last_agreed(synced, place, theirs)
            synced.places[place] = agreed.model_copy(update={"sent": sent})
            await self._keep(role, synced)
            message, now = f"同步 {role.id}：{len(changes)} 个文件", self._common.clock.now()
            await there.git.push(there.branches[place], there.commits[place], changes, message, now)
        synced.places[place] = Agreed(here=sent, there=sent)
        await self._keep(role, synced)

    async def _here(self, role: Role, *, public: bool) -> Trees:
        return await asyncio.to_thread(split, await gather(self._common, role, public=public))

    async def _there(self, character_id: str, *, create: bool) -> _There:
        git = self._git(character_id)
        branches = await self._remote.find(git, character_id, create=create)
        commits = {place: await git.fetch(branch, place) for place, branch in branches.items()}
        whole = {p: await git.read(tip) if (tip := commits.get(p)) else {} for p in Place}
        trees = {
            place: {path: data for path, data in tree.items() if is_ours(place, path)}
            for place, tree in whole.items()
        }
        return _There(git, branches, commits, trees, whole[Place.WIKI].get(HOME_PAGE))

    def _git(self, name: str) -> Git:
        home = self._common.home
        return Git(home.data / "sync" / f"{name}.git", home.root, self._token)

    def _lock(self, character_id: str) -> AbstractAsyncContextManager[None]:
        return self._common.database.locks.holding(f"sync:{character_id}", f"同步 {character_id}")

    def _fresh(self, role: Role) -> Synced:
        return Synced(remote=f"{self._remote.address} {role.id}")

    async def _synced(self, role: Role) -> Synced:
        """Read past the cache, since another process may have synced."""
        stored = (each.state for each in await self._states.every(Synced))
        fresh = self._fresh(role)
        return next((each for each in stored if each.remote == fresh.remote), fresh)

    async def _keep(self, role: Role, synced: Synced) -> None:
        self._states.put(synced, None, role.id)
        await self._common.database.change()


def _compare(here: Trees, there: _There, synced: Synced) -> Differences:
    found = Differences()
    for place, theirs in there.trees.items():
        found.add(place, here[place], theirs, last_agreed(synced, place, theirs))
    return found


def _conflict(role: Role, found: Differences) -> Conflict:
    return Conflict(f"{role.id} 在本地和远端都改过：{some_of(found.both)}", _CHOOSE)
