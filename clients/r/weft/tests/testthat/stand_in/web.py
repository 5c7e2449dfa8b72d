"""The HTTP side of a stand-in: routes, and the state that a test may read and change."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import Any
from urllib.parse import parse_qsl, urlsplit


@dataclass
class Request:
    query: dict[str, str]
    headers: Message
    body: str


@dataclass
class Response:
    """Bytes are a serialized R value, a string is text, and anything else is JSON."""

    content: object = ""
    status: int = 200
    headers: list[tuple[str, str]] = field(default_factory=list)


Route = tuple[str, str, Callable[..., Response]]


class StandIn:
    def __init__(self, state: dict[str, Any]) -> None:
        self.state = state

    def routes(self) -> list[Route]:
        """Each has a method, a pattern for the path, and a function of the request and the pattern's groups."""
        raise NotImplementedError

    def refusal(self, method: str, request: Request) -> Response | None:
        """The response to a request that lacks the administrator's credentials."""
        raise NotImplementedError

    def respond(self, method: str, path: str, request: Request) -> Response:
        if path == "/state":
            self.state.update(json.loads(request.body or "{}"))
            return Response(self.state)
        if len(request.body) > self.state["max_body"]:
            return Response("Request Entity Too Large", 413)
        for route_method, pattern, handle in self.routes():
            if route_method == method and (found := re.fullmatch(pattern, path)):
                return self.refusal(method, request) or handle(request, *found.groups())
        return Response("Not Found", 404)


def listen(stand_in: StandIn) -> HTTPServer:
    class Handler(BaseHTTPRequestHandler):
        def serve(self) -> None:
            url = urlsplit(self.path)
            body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
            response = stand_in.respond(self.command, url.path, Request(dict(parse_qsl(url.query)), self.headers, body))
            content_type, content = encode(response.content)
            self.send_response(response.status)
            for name, value in [("Content-Type", content_type), ("Content-Length", len(content)), *response.headers]:
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(content)

        do_GET = do_POST = do_PUT = do_DELETE = serve

        def log_message(self, format: str, *arguments: object) -> None:
            pass

    return HTTPServer(("127.0.0.1", 0), Handler)


def encode(content: object) -> tuple[str, bytes]:
    if isinstance(content, bytes):
        return "application/octet-stream", content
    if isinstance(content, str):
        return "text/plain; charset=utf-8", content.encode()
    return "application/json", json.dumps(content).encode()
