"""A loopback relay in front of the tests' PostgreSQL, for the faults of a network."""

import asyncio
import contextlib


class Relay:
    def __init__(self, port):
        self.loses = None
        """`"request"` or `"answer"`: the half of the next commit at which the line is cut."""
        self.silent = False
        self._port = port
        self._writers = []

    async def __aenter__(self):
        self._server = await asyncio.start_server(self._serve, "127.0.0.1", 0)
        self.port = self._server.sockets[0].getsockname()[1]
        return self

    async def __aexit__(self, *_):
        self._server.close()
        for writer in self._writers:
            writer.close()

    def before(self, url):
        return url.replace(f":{self._port}/", f":{self.port}/")

    async def _serve(self, from_client, to_client):
        from_server, to_server = await asyncio.open_connection("127.0.0.1", self._port)
        self._writers += [to_client, to_server]
        await asyncio.gather(
            self._carry(from_client, to_server, "request", b"COMMIT;"),
            self._carry(from_server, to_client, "answer", b"COMMIT\0"),
        )

    async def _carry(self, reader, writer, half, commit):
        with contextlib.closing(writer), contextlib.suppress(ConnectionError):
            while data := await reader.read(65536):
                if self.loses == half and commit in data:
                    self.loses = None
                    return
                if not self.silent:
                    writer.write(data)
