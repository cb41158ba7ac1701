"""A model that says what the test tells it to, over real HTTP."""

import json
import sys
import threading
from collections import deque
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

PATIENCE = 20


@dataclass
class Raw:
    """A response given byte for byte. A body may be a list of chunks and events to wait for."""

    status: int = 200
    body: str | bytes | list = ""
    headers: dict = field(default_factory=dict)


def sse(event):
    return f"data: {json.dumps(event, ensure_ascii=False)}\n\n"


def stream(*pieces, finish="stop", usage=(100, 0, 10)):
    """A streamed reply that pauses at each `threading.Event`. With no `finish` it breaks off."""
    body = [
        sse({"choices": [{"delta": {"content": p}}]}) if isinstance(p, str) else p for p in pieces
    ]
    if finish:
        counts = {
            "prompt_tokens": usage[0],
            "prompt_cache_hit_tokens": usage[1],
            "completion_tokens": usage[2],
        }
        body += [sse({"choices": [{"delta": {}, "finish_reason": finish}], "usage": counts})]
        body += ["data: [DONE]\n\n"]
    return Raw(200, body, {"Content-Type": "text/event-stream"})


def failure(status, message="", **headers):
    body = json.dumps({"error": {"message": message}}, ensure_ascii=False)
    return Raw(status, body, {name.replace("_", "-"): value for name, value in headers.items()})


@dataclass
class Request:
    path: str
    headers: dict
    body: dict

    @property
    def texts(self):
        contents = (message["content"] for message in self.body["messages"])
        return [
            c if isinstance(c, str) else "".join(p.get("text", "") for p in c) for c in contents
        ]

    @property
    def text(self):
        return "\n".join(self.texts)


class ModelServer:
    """Replies come from `say`, then from `otherwise`: text, `Raw`, or a function of the request."""

    def __init__(self):
        self.requests = []
        self.otherwise = lambda request: f"第{len(self.requests)}句"
        self.pages = {}
        """What a GET is answered with, by path."""
        self.fetched = []
        self._script = deque()
        self._arrived = threading.Condition()
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.model = self
        self.origin = f"http://127.0.0.1:{self._server.server_port}"
        self.url = f"{self.origin}/v1"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def say(self, *replies):
        self._script.extend(replies)

    def wait_for_requests(self, count):
        with self._arrived:
            assert self._arrived.wait_for(lambda: len(self.requests) >= count, PATIENCE)

    def answer(self, request):
        with self._arrived:
            self.requests.append(request)
            reply = self._script.popleft() if self._script else self.otherwise
            self._arrived.notify_all()
        reply = reply(request) if callable(reply) else reply
        return stream(reply) if isinstance(reply, str) else reply


class _Server(ThreadingHTTPServer):
    request_queue_size = 512

    def handle_error(self, request, client_address):
        if not isinstance(sys.exception(), ConnectionError):  # a killed bot resets its connections
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        size = int(self.headers["Content-Length"])
        if len(sent := self.rfile.read(size)) < size:
            raise ConnectionError("the bot gave up the call")
        body = json.loads(sent)
        headers = {name.lower(): value for name, value in self.headers.items()}
        self._send(self.server.model.answer(Request(self.path, headers, body)))

    def do_GET(self):
        self.server.model.fetched.append(Request(self.path, dict(self.headers), {}))
        self._send(self.server.model.pages.get(self.path.partition("?")[0], Raw(404)))

    def _send(self, raw):
        try:
            self.send_response(raw.status)
            for name, value in {**raw.headers, "Transfer-Encoding": "chunked"}.items():
                self.send_header(name, value)
            self.end_headers()
            for piece in [raw.body] if isinstance(raw.body, str | bytes) else raw.body:
                if isinstance(piece, threading.Event):
                    piece.wait(PATIENCE)
                elif data := piece.encode() if isinstance(piece, str) else piece:
                    self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))
            self.wfile.write(b"0\r\n\r\n")
        except OSError:  # the bot hung up, as it does on a reply that is cancelled or endless
            self.close_connection = True

    def log_message(self, *_):
        pass
