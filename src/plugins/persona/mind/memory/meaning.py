"""Embeddings, where the operator has set them up. Whenever they fail, words do the job alone."""

import asyncio
from array import array
from collections.abc import Sequence

from persona.core.clock import Clock
from persona.core.log import logger
from persona.core.settings import EmbeddingSettings, MemorySettings
from persona.llm.embeddings import Embedder
from persona.llm.errors import Fault, ModelError

_REST_SECONDS = 300


class Meaning:
    def __init__(self, memory: MemorySettings, clock: Clock) -> None:
        # An operator who keeps memories from the model does not mean to send them here either.
        settings = memory.embeddings if memory.to_model else EmbeddingSettings()
        self.model = settings.model or ""
        key = settings.api_key.get_secret_value() if settings.api_key else ""
        self._embedder = Embedder(settings.base_url, key, self.model) if settings.base_url else None
        self._clock = clock
        self._resting_until = float("-inf")

    async def close(self) -> None:
        if self._embedder:
            await self._embedder.close()

    async def embed(self, texts: Sequence[str], seconds: float) -> "list[array[float]]":
        """Nothing, if there is no endpoint or it has failed lately."""
        if not self._embedder or not texts or self._clock.monotonic() < self._resting_until:
            return []
        try:
            async with asyncio.timeout(seconds):
                return await self._embedder.embed(texts)
        except (ModelError, TimeoutError) as failure:
            error = failure if isinstance(failure, ModelError) else ModelError(Fault.TIMEOUT)
            logger.warning(
                "向量接口：{}，先只按字词回忆。检查 PERSONA__MEMORY__EMBEDDINGS__*", error
            )
            self._resting_until = self._clock.monotonic() + _REST_SECONDS
            return []
