"""What goes to a model and what comes back, in no provider's spelling."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from persona.core.text import has_han

_PICTURE_TOKENS = 1000  # providers differ; this is the order of a picture of one megapixel


@dataclass(frozen=True)
class Picture:
    media_type: str
    data: str = field(repr=False)
    """In base64."""


class PromptMessage(NamedTuple):
    role: Literal["system", "user", "assistant"]
    text: str
    pictures: tuple[Picture, ...] = ()


Prompt = Sequence[PromptMessage]


@dataclass(frozen=True)
class Usage:
    input_tokens: int = 0
    """All of the prompt, the cached part included."""
    cached_tokens: int = 0
    output_tokens: int = 0
    estimated: bool = False

    @classmethod
    def estimate(cls, prompt: Prompt, output: str) -> "Usage":
        """For a call that was billed but did not say how much, such as one that broke off."""
        prompt_tokens = sum(
            estimate_tokens(message.text) + _PICTURE_TOKENS * len(message.pictures)
            for message in prompt
        )
        return cls(prompt_tokens, 0, estimate_tokens(output), estimated=True)


@dataclass
class Progress:
    """What a stream has told so far, apart from its text."""

    started: bool = False
    """The provider has begun to generate, and so to bill."""
    finished: bool = False
    hit_token_limit: bool = False
    usage: Usage | None = None


def estimate_tokens(text: str) -> int:
    # Tokenizers made for Chinese take about 0.7 tokens a character, and 0.3 for English.
    return round(len(text) * (0.7 if has_han(text) else 0.3))
