"""The characters at work: an engine for each, and which of them speaks where."""

import contextlib
from collections.abc import Callable

from persona.character.cast import Role, default_member, members, roles
from persona.conversation.engine import Engine
from persona.conversation.parts import Common, Parts
from persona.conversation.standing import Standing
from persona.core.chat import Chat
from persona.core.errors import StoreError
from persona.core.home import Home
from persona.operations.accounts import Accounts
from persona.store.states import State, States


class _ChatBinding(State):
    key = "binding"

    member: str | None = None
    seats: dict[str, str] = {}
    """By account: who has been hearing this chat, and so holds its switches and reminders."""


class _AccountBindings(State):
    key = "account_bindings"

    members: dict[str, str] = {}


class Troupe:
    def __init__(self, common: Common, states: States, build: Callable[[Home], Parts]) -> None:
        self.common = common
        self.accounts = Accounts(common)
        self.pinned: Home | None = None
        """A terminal talks to the character that it was started for, whatever is bound."""
        self._states = states
        self._build = build
        self._engines: dict[str, Engine] = {}
        self._present: dict[str, Home] = {}
        self._default = common.home
        common.database.on_outside_change(self.look_again)
        self.look_again()

    @property
    def states(self) -> States:
        """The home's own, which belong to no character."""
        return self._states

    def look_again(self) -> None:
        self._present = {each.member: each for each in members(self.common.home)}
        self._default = default_member(self.common.home)

    def has_a_choice(self) -> bool:
        return len(self._present) > 1 or self.common.home.cast.exists()

    def engine(self, home: Home) -> Engine:
        if home.member not in self._engines:
            self._engines[home.member] = Engine(self._build(home))
        return self._engines[home.member]

    def everyone(self) -> list[Engine]:
        return [self.engine(home) for home in self._present.values()]

    def at_work(self) -> list[Engine]:
        return list(self._engines.values())

    async def engine_for(self, chat: Chat, account: str) -> Engine:
        """The chat's own binding, else the account's, else the default character."""
        if self.pinned:
            return self.engine(self.pinned)
        try:
            binding = await self._states.get(_ChatBinding, chat)
            by_account = (await self._states.get(_AccountBindings, None)).members.get(account)
        except StoreError:
            return self.engine(self._default)
        bound = (
            self._present.get(each) for each in (binding.member, by_account) if each is not None
        )
        engine = self.engine(next(filter(None, bound), self._default))
        if (seated := binding.seats.get(account, "")) != engine.parts.home.member:
            previous = self.engine(self.common.home.of(seated))
            binding.seats[account] = engine.parts.home.member
            self._states.put(binding, chat)
            with contextlib.suppress(StoreError):
                await _hand_over(chat, account, previous, engine)
        return engine

    async def home_of(self, account: str) -> Home:
        """The character that an account is wherever a chat has not chosen another."""
        member = (await self._states.get(_AccountBindings, None)).members.get(account)
        return self._default if member is None else self._present.get(member, self._default)

    async def bind_chat(self, chat: Chat, role: Role | None) -> None:
        """With no role the chat goes by its account again. Raises `StoreError`."""
        binding = await self._states.get(_ChatBinding, chat)
        binding.member = role.home.member if role else None
        self._states.put(binding, chat)
        await self.common.database.announce_change()

    async def bind_account(self, account: str, role: Role | None) -> None:
        bindings = await self._states.get(_AccountBindings, None)
        bindings.members.pop(account, None)
        bindings.members |= {account: role.home.member} if role else {}
        self._states.put(bindings, None)
        await self.common.database.announce_change()

    async def places(self) -> list[tuple[str, str]]:
        """Each bound chat, or account as `account:123`, with its member."""
        accounts = (await self._states.get(_AccountBindings, None)).members
        places = [(f"account:{account}", member) for account, member in accounts.items()]
        stored = await self._states.every(_ChatBinding)
        return places + [(str(chat), b.member) for chat, _, b in stored if b.member is not None]

    async def bindings(self) -> dict[Role, list[str]]:
        places = await self.places()
        return {
            role: [place for place, member in places if member == role.home.member]
            for role in roles(self.common.home)
        }

    def release(self, chat: Chat) -> None:
        self._states.release(chat)

    async def close(self) -> None:
        for engine in self.at_work():
            await engine.close()
        await self.accounts.close()


async def _hand_over(chat: Chat, account: str, previous: Engine, engine: Engine) -> None:
    """Switches, mutes and reminders belong to the chat. All else stays with each character."""
    standing = await previous.parts.standings.get(chat)
    if standing.account not in ("", account):
        return  # it is still here, on an account of its own
    previous.fall_silent(chat)
    if standing != Standing():  # a blank must not replace what the newcomer was imported with
        engine.parts.standings.put(chat, standing.model_copy(update={"owed": ()}))
        previous.parts.standings.put(chat, Standing())
    engine.parts.reminders.take_over(chat, previous.parts.character)
