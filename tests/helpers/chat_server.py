"""An OpenAI-compatible chat server on loopback, which does whatever a test scripts."""

import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

HANG_UP = object()
PROBE = "Say OK."


class Response(NamedTuple):
    status: int
    body: object
    headers: tuple = ()


class Request(NamedTuple):
    path: str
    headers: object
    body: dict

    @property
    def text(self):
        return self.body["messages"][-1]["content"]

    @property
    def instruction(self):
        return self.body["messages"][0]["content"]

    @property
    def examples(self):
        turns = [message["content"] for message in self.body["messages"][1:-1]]
        return list(zip(turns[::2], turns[1::2], strict=True))


def completion(content, finish_reason="stop", **fields):
    message = {"role": "assistant", "content": content, **fields}
    choice = {"index": 0, "message": message, "finish_reason": finish_reason}
    return Response(200, {"object": "chat.completion", "choices": [choice]})


def error(status, message="no", headers=(), **fields):
    return Response(status, {"error": {"message": message, **fields}}, tuple(dict(headers).items()))


def first_clause(request):
    return request.text.split("，")[0]


class ChatServer(ThreadingHTTPServer):
    """`respond` takes a `Request`, and returns a reply's text, a `Response` or `HANG_UP`."""

    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.requests, self.respond, self.closing = [], first_clause, threading.Event()
        self.host = f"127.0.0.1:{self.server_port}"
        self.url = f"http://{self.host}/v1"

    @property
    def texts(self):
        """The rows that have been sent."""
        return [request.text for request in self.requests if request.text != PROBE]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request := Request(self.path, self.headers, body))
        if (response := self.server.respond(request)) is HANG_UP:
            return
        status, body, headers = completion(response) if isinstance(response, str) else response
        content = body if isinstance(body, bytes) else json.dumps(body).encode()
        with suppress(OSError):  # the client may have stopped waiting
            self.send_response(status)
            for header in ("Content-Type", "application/json"), *headers:
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(content)

    def log_message(self, *arguments):
        pass


@contextmanager
def chat_server():
    with ChatServer() as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.closing.set()
            server.shutdown()
