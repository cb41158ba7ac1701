"""Where a character's two histories are kept: on Gitea, or in any git repository."""

from typing import Any, Protocol

import httpx

from persona.character.cast import ID
from persona.core.log import redact
from persona.operations.sync.git import Branch, Git, SyncError
from persona.operations.sync.layout import HOME_PAGE, Place

_DESCRIPTION = "qq-persona 的角色"
_PAGE_SIZE, _MOST_PAGES = 50, 40


class Remote(Protocol):
    address: str

    async def characters(self, git: Git) -> list[str]: ...

    async def find(self, git: Git, character: str, *, create: bool) -> dict[Place, Branch]:
        """Without the places that do not exist and were not to be made."""


class PlainRemote:
    """One repository for everyone, with two branches each. Its other branches are left alone."""

    def __init__(self, address: str) -> None:
        self.address = address

    async def characters(self, git: Git) -> list[str]:
        names = (name.partition("/") for name in await git.branches(self.address))
        return [each for each, _, place in names if ID.fullmatch(each) and place == Place.STATE]

    async def find(self, git: Git, character: str, *, create: bool) -> dict[Place, Branch]:
        return {place: Branch(self.address, f"{character}/{place}") for place in Place}


class Gitea:
    def __init__(self, address: str, token: str) -> None:
        self.address = address
        self._token = token.rpartition(":")[2]

    async def characters(self, git: Git) -> list[str]:
        owner, found = await self._owner(), []
        for page in range(1, _MOST_PAGES):
            if not (some := await self._ask("GET", f"user/repos?limit={_PAGE_SIZE}&page={page}")):
                break
            found += [each["name"] for each in some if each["owner"]["login"] == owner]
        return sorted(filter(ID.fullmatch, found))

    async def find(self, git: Git, character: str, *, create: bool) -> dict[Place, Branch]:
        path = f"{await self._owner()}/{character}"
        repository = await self._ask("GET", f"repos/{path}")
        if create and not repository:
            wanted = {"name": character, "private": True, "description": _DESCRIPTION}
            repository = await self._ask("POST", "user/repos", wanted | {"default_branch": "main"})
        if not repository:
            return {}
        if create and not repository["private"]:
            raise SyncError(f"Gitea 上的 {path} 是公开的，所以没有推送", "在仓库的设置里改成私有")
        # Not the address that Gitea reports, which behind a proxy is often one that only it knows.
        places = {Place.STATE: Branch(f"{self.address}/{path}.git", repository["default_branch"])}
        has_wiki = await self._ask("GET", f"repos/{path}/wiki/pages?limit=1") is not None
        if create and not has_wiki:  # its git repository comes into being with the first page
            page = {"title": HOME_PAGE.removesuffix(".md"), "content_base64": ""}
            await self._ask("POST", f"repos/{path}/wiki/new", page)
        if create or has_wiki:
            places[Place.WIKI] = await git.default_branch(f"{self.address}/{path}.wiki.git")
        return places

    async def _owner(self) -> str:
        user = await self._ask("GET", "user")
        if not isinstance(user, dict) or "login" not in user:
            raise SyncError("这个地址不像是 Gitea", "PERSONA__SYNC__GITEA_URL 要填它的首页")
        return str(user["login"])

    async def _ask(self, method: str, path: str, body: object = None) -> Any:
        """None for what is looked for and not there."""
        headers = {"Authorization": f"token {self._token}"}
        try:
            async with httpx.AsyncClient(headers=headers, timeout=30) as client:
                answer = await client.request(method, f"{self.address}/api/v1/{path}", json=body)
        except httpx.HTTPError as error:
            cause = f"连不上 Gitea（{redact(str(error)) or type(error).__name__}）"
            raise SyncError(cause, "检查网络和 PERSONA__SYNC__GITEA_URL") from None
        if answer.status_code == 404 and method == "GET":
            return None
        if answer.status_code in (401, 403):
            fix = "在 Gitea 的 设置 → 应用 里生成一个，给 repository 和 user 读写权限"
            raise SyncError("Gitea 不接受 PERSONA__SYNC__TOKEN 里的令牌", fix)
        try:
            return answer.raise_for_status().json()
        except (httpx.HTTPError, ValueError):
            cause = f"Gitea 对 {path} 的回答用不了（HTTP {answer.status_code}）"
            raise SyncError(cause, "检查 PERSONA__SYNC__GITEA_URL，以及仓库有没有开百科") from None
