"""A web server on loopback that stands in for the owner's chat or mail."""

import json
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread


@dataclass
class Service:
    address: str = ""
    """For Apprise."""
    messages: list[str] = field(default_factory=list)
    requests: int = 0
    is_up: bool = True

    def __iter__(self):
        return iter((self.address, self.messages))


@contextmanager
def listening(scheme="json", path="", limit=None):
    """The service takes messages while it is up, unless they are longer than the limit."""
    service = Service()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            text = body.get("message") or body["text"]
            service.requests += 1
            if is_taken := service.is_up and len(text) <= (limit or len(text)):
                service.messages.append(text)
            self.send_response(200 if is_taken else 400)
            self.end_headers()

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        service.address = f"{scheme}://127.0.0.1:{server.server_port}{path}"
        try:
            yield service
        finally:
            server.shutdown()
