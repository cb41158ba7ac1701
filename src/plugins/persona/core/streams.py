"""Reading from a server that may never stop sending."""

from collections.abc import AsyncIterable


async def read_past(limit: int, chunks: AsyncIterable[bytes]) -> bytes:
    """Everything, or only a start of over `limit` bytes, by which the caller knows it is cut."""
    content = bytearray()
    async for chunk in chunks:
        content += chunk
        if len(content) > limit:
            break
    return bytes(content)
