"""Stands before MiniStack's Cloud Control, and adds the two things that a killed run needs of AWS's.

MiniStack ignores client tokens, and finishes every operation at once. Here a token stands for its
first request, as on AWS, and a reply can be held back so that a run is caught in the middle.
"""

import json
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from http import HTTPStatus
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

from harness.emulator import HOST


@dataclass(frozen=True)
class Reply:
    status: int
    body: bytes


@dataclass(frozen=True)
class Accepted:
    request: object
    reply: Reply

    def repeat(self, request: object, token: str) -> Reply:
        if request == self.request:
            return self.reply
        first = json.loads(self.reply.body)["ProgressEvent"]["RequestToken"]
        message = f"ClientToken {token} is already associated with an existing operation with RequestToken {first}"
        conflict = {"__type": "ClientTokenConflictException", "Message": message}
        return Reply(HTTPStatus.BAD_REQUEST, json.dumps(conflict).encode())


class Relay(ThreadingHTTPServer):
    def __init__(self, upstream: str) -> None:
        super().__init__((HOST, 0), _Handler)
        self.address = f"http://{HOST}:{self.server_port}"
        self._upstream = urlsplit(upstream).netloc
        self._by_token: dict[str, Accepted] = {}
        self._held_name: str | None = None
        self._changed = threading.Condition()

    @contextmanager
    def serving(self) -> Iterator[None]:
        threading.Thread(target=self.serve_forever, daemon=True).start()
        with self:
            try:
                yield
            finally:
                self.shutdown()

    @contextmanager
    def holding(self, name: str) -> Iterator[None]:
        """The resource of this name is created, but the reply waits for the end of the block."""
        self._hold(name)
        try:
            yield
        finally:
            self._hold(None)

    def answer(self, headers: dict[str, str], body: bytes) -> Reply:
        request = json.loads(body)
        token = request.get("ClientToken")
        name = json.loads(request.get("DesiredState", "{}")).get("Name")
        with self._changed:
            if token in self._by_token:
                return self._by_token[token].repeat(request, token)
            reply = self._forward(headers, body)
            if token and reply.status == HTTPStatus.OK:
                self._by_token[token] = Accepted(request, reply)
            self._changed.wait_for(lambda: name is None or name != self._held_name)
        return reply

    def _hold(self, name: str | None) -> None:
        with self._changed:
            self._held_name = name
            self._changed.notify_all()

    def _forward(self, headers: dict[str, str], body: bytes) -> Reply:
        with closing(HTTPConnection(self._upstream)) as connection:
            connection.request("POST", "/", body, headers)
            response = connection.getresponse()
            return Reply(response.status, response.read())


class _Handler(BaseHTTPRequestHandler):
    server: Relay

    def do_POST(self) -> None:
        reply = self.server.answer(dict(self.headers), self.rfile.read(int(self.headers["Content-Length"])))
        # The caller may have been killed meanwhile.
        with suppress(ConnectionError):
            self.send_response_only(reply.status)
            self.send_header("Content-Type", "application/x-amz-json-1.0")
            self.send_header("Content-Length", str(len(reply.body)))
            self.end_headers()
            self.wfile.write(reply.body)
