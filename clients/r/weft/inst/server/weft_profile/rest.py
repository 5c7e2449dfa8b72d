"""One login to a server's REST API. It follows no redirect, so the password goes to no other host."""

import base64
import http.client
import json
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlencode, urlsplit

LOOPBACK = ("localhost", "127.0.0.1", "::1")
# A server may have to start an R session first.
TIMEOUT_SECONDS = 120
# A server quotes the whole call, and gives the cause after it.
TAIL_CHARACTERS = 600


class Refusal(Exception):
    """With one of weft's error codes."""

    def __init__(self, code: str, message: str) -> None:
        shown = "".join(character if character.isprintable() else " " for character in message)
        super().__init__(f"{code}: {shown}")


class HttpError(Refusal):
    def __init__(self, request: str, status: int, body: bytes) -> None:
        code = "not_allowed" if status in (401, 403) else "unreachable"
        super().__init__(code, f"{request} gave HTTP {status}: {tail(body.decode(errors='replace'))}")
        self.status = status


def tail(message: str) -> str:
    return message if len(message) <= TAIL_CHARACTERS else "..." + message[-TAIL_CHARACTERS:]


@dataclass(frozen=True)
class Login:
    user: str | None
    # The user's password, or without a user a token.
    secret: str = field(repr=False)

    def encoded(self) -> str:
        return base64.b64encode(f"{self.user}:{self.secret}".encode()).decode()


class Api:
    def __init__(self, url: str, credentials: dict[str, str]) -> None:
        try:
            self.url = urlsplit(url)
            self.port = self.url.port
        except ValueError as cause:
            raise Refusal("bad_request", f"the URL is invalid: {cause}") from None
        is_private = self.url.scheme == "https" or (self.url.scheme == "http" and self.url.hostname in LOOPBACK)
        if not self.url.hostname or not is_private:
            raise Refusal("bad_request", "the URL must start with https://, unless the server is on this machine")
        self.host = self.url.hostname
        # Opal takes a request without a Referer only from a few agents, and Python is one.
        self.headers = {**credentials, "User-Agent": "weft_profile (Python)"}
        self.cookies: dict[str, str] = {}

    def json(self, method: str, path: str, **query: str) -> Any:
        body = self.send(method, path, query, accept="application/json")
        try:
            return json.loads(body)
        except ValueError:
            raise Refusal("unreachable", f"{method} {path} gave no JSON; check the URL") from None

    def send_json(self, method: str, path: str, value: object, **query: str) -> None:
        self.send(method, path, query, json.dumps(value), "application/json")

    def send(
        self,
        method: str,
        path: str,
        query: dict[str, str] | None = None,
        body: str = "",
        content_type: str = "text/plain",
        accept: str = "*/*",
    ) -> bytes:
        headers = {**self.headers, **self.session_headers(), "Accept": accept, "Content-Type": content_type}
        target = self.url.path.rstrip("/") + path + ("?" + urlencode(query) if query else "")
        connect = http.client.HTTPSConnection if self.url.scheme == "https" else http.client.HTTPConnection
        connection = connect(self.host, self.port, timeout=TIMEOUT_SECONDS)
        try:
            connection.request(method, target, body.encode() or None, headers)
            response = connection.getresponse()
            content = response.read()
        except (OSError, http.client.HTTPException) as cause:
            raise Refusal("unreachable", f"{method} {path} got no response: {cause}") from None
        finally:
            connection.close()
        for cookie in response.headers.get_all("Set-Cookie", []):
            name, _, value = cookie.split(";")[0].partition("=")
            self.cookies[name] = value
        if response.status >= 300:
            raise HttpError(f"{method} {path}", response.status, content)
        return content

    def session_headers(self) -> dict[str, str]:
        headers = {}
        if self.cookies:
            headers["Cookie"] = "; ".join(f"{name}={value}" for name, value in self.cookies.items())
        if "XSRF-TOKEN" in self.cookies:
            headers["X-XSRF-TOKEN"] = self.cookies["XSRF-TOKEN"]
        return headers
