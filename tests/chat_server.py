"""A chat server on this machine that answers as a test tells it to."""

import json
import re
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple


class Raw(NamedTuple):
    status: int
    body: str = ""
    headers: dict | None = None


class Request(NamedTuple):
    path: str
    headers: dict
    body: dict

    @property
    def prompt(self):
        return self.body["messages"][0]["content"]

    @property
    def last(self):
        return self.body["messages"][-1]["content"]

    @property
    def source(self):
        return re.search("\n<source>(.*)</source>$", self.prompt)[1]


def completion(content, finish_reason="stop", **more):
    message = {"role": "assistant", "content": content, **more}
    return Raw(
        200, json.dumps({"choices": [{"index": 0, "message": message, "finish_reason": finish_reason}]})
    )


class Server(ThreadingHTTPServer):
    request_queue_size = 128

    @property
    def url(self):
        return f"http://127.0.0.1:{self.server_port}/v1"


@contextmanager
def chat_server(*replies):
    """Each reply is a text, a `Raw` or a function of the request. The last one is repeated."""

    class Handler(BaseHTTPRequestHandler):
        protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            server.requests.append(request := Request(self.path, dict(self.headers), body))
            reply = replies[min(len(server.requests), len(replies)) - 1]
            reply = reply(request) if callable(reply) else reply
            status, text, headers = reply if isinstance(reply, Raw) else completion(reply)
            with suppress(ConnectionError):
                self.send_response(status)
                for name, value in {"Content-Length": len(text.encode()), **(headers or {})}.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(text.encode())

        def log_message(self, *arguments):
            pass

    with Server(("127.0.0.1", 0), Handler) as server:
        server.requests = []
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
