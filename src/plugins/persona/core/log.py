"""Logging that never shows a secret, whichever sinks the host has added."""

import traceback

from loguru import logger as _loguru

_SHORTEST_SECRET = 6  # masking anything shorter would garble ordinary words and numbers
_secrets: set[str] = set()


def keep_secret(value: str | None) -> None:
    """From now on, mask `value` in everything that passes through `redact`."""
    if value and len(value) >= _SHORTEST_SECRET:
        _secrets.add(value)


def redact(text: str) -> str:
    for secret in sorted(_secrets, key=len, reverse=True):
        text = text.replace(secret, "***")
    return text


logger = _loguru.patch(lambda record: record.update({"message": redact(record["message"])}))


def log_failure(what: str, error: BaseException) -> None:
    """Log a traceback as plain text: a loguru sink would print the variables, keys included."""
    logger.opt(depth=1).error("{}\n{}", what, "".join(traceback.format_exception(error)).rstrip())
