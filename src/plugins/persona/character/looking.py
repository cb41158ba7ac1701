"""Reading a character leaves notes under data/. A door that only shows it puts those off."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

# Pages reach the files through many calls, some in threads, and none of them need know why.
_LOOKING = ContextVar("looking", default=False)


@contextmanager
def only_looking() -> Iterator[None]:
    token = _LOOKING.set(True)
    try:
        yield
    finally:
        _LOOKING.reset(token)


def is_only_looking() -> bool:
    return _LOOKING.get()
