"""Who may use the console: the token, the sessions made from it, and slowed guessing."""

import hashlib
import hmac
import secrets
from datetime import timedelta

from persona.core.clock import Clock
from persona.core.errors import FileError, PersonaError
from persona.core.files import read_text, write_text
from persona.core.home import Home
from persona.core.log import keep_secret
from persona.core.settings import ConsoleSettings

TOKEN_FILE = "console-token.txt"
SESSION_LENGTH = timedelta(days=30)

_TICKET_SECONDS = 30 * 60
_FREE_GUESSES = 5
_LONGEST_WAIT = 60  # seconds: behind a proxy the operator shares an address with whoever guesses
_MOST_ADDRESSES = 1000


class TooManyGuesses(PersonaError):
    def __init__(self, seconds: int) -> None:
        super().__init__("口令错得太多了", f"等 {seconds} 秒再试")
        self.seconds = seconds


def token_for(settings: ConsoleSettings, home: Home) -> str:
    """The setting, or else one that is made once and kept under data/, which Docker keeps too."""
    if settings.token:
        return settings.token.get_secret_value()
    path = home.data / TOKEN_FILE
    if not home.holds(path):
        raise FileError("data 指向了主目录外面", "设置 PERSONA__CONSOLE__TOKEN")
    if not (token := (read_text(path) or "").strip()):
        token = secrets.token_urlsafe(18)
        write_text(path, f"{token}\n", private=True)
    keep_secret(token)
    return token


class Gate:
    """Sessions are signed with the token, so they outlive a restart and end when it is changed."""

    def __init__(self, token: str, clock: Clock) -> None:
        self._token = token
        self._clock = clock
        self._ticket: tuple[str, float] | None = None
        self._guesses: dict[str, tuple[int, float]] = {}
        self._ended: set[str] = set()

    def issue_ticket(self) -> str:
        """Good for one login, soon. A log may therefore hold it."""
        self._ticket = secrets.token_urlsafe(12), self._clock.monotonic() + _TICKET_SECONDS
        return self._ticket[0]

    def void_ticket(self) -> None:
        self._ticket = None

    def admits(self, offered: str, address: str, *, or_ticket: bool = False) -> bool:
        """Raises `TooManyGuesses`, before it has looked at what is offered."""
        now = self._clock.monotonic()
        misses, not_before = self._guesses.get(address, (0, now))
        if now < not_before:
            raise TooManyGuesses(int(not_before - now) + 1)
        if _same(offered, self._token) or (or_ticket and self._takes_ticket(offered)):
            self._guesses.pop(address, None)
            return True
        excess = min(misses + 1 - _FREE_GUESSES, 10)
        self._guesses[address] = misses + 1, now + (excess >= 0) * min(2**excess, _LONGEST_WAIT)
        if len(self._guesses) > _MOST_ADDRESSES:
            del self._guesses[next(iter(self._guesses))]
        return False

    def new_session(self) -> str:
        stem = f"{int((self._clock.now() + SESSION_LENGTH).timestamp())}.{secrets.token_hex(8)}"
        return f"{stem}.{self._sign('session', stem)}"

    def knows(self, session: str) -> bool:
        stem, _, signature = session.rpartition(".")
        if not _same(signature, self._sign("session", stem)) or session in self._ended:
            return False
        return self._clock.now().timestamp() < int(stem.partition(".")[0])

    def end(self, session: str) -> None:
        self._ended.add(session)

    def csrf_for(self, session: str) -> str:
        return self._sign("csrf", session)

    def is_csrf_for(self, session: str, offered: str) -> bool:
        return _same(offered, self.csrf_for(session))

    def _takes_ticket(self, offered: str) -> bool:
        ticket = self._ticket
        if ticket and self._clock.monotonic() < ticket[1] and _same(offered, ticket[0]):
            self.void_ticket()
            return True
        return False

    def _sign(self, purpose: str, text: str) -> str:
        return hmac.new(_digest(self._token), _digest(f"{purpose} {text}"), "sha256").hexdigest()


def _same(offered: str, wanted: str) -> bool:
    """Digests are compared, so that not even the length shows in the time taken."""
    return hmac.compare_digest(_digest(offered), _digest(wanted))


def _digest(text: str) -> bytes:
    return hashlib.sha256(text.encode(errors="replace")).digest()
