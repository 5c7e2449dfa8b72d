"""Reads a site's response, and keeps each envelope as the text that the site wrote."""

import json
import re
from dataclasses import dataclass, field
from typing import Any

from .errors import WeftError, from_code

_OUTBOX = re.compile(r'"outbox"\s*:\s*\[\s*')
_GAP = re.compile(r"\s*,?\s*")


@dataclass(frozen=True)
class Envelope:
    sender: str
    recipient: str
    body: str
    text: str


@dataclass(frozen=True)
class Progress:
    stage: str
    done: int
    total: int


@dataclass(frozen=True)
class Response:
    error: WeftError | None = None
    outbox: list[Envelope] = field(default_factory=list)
    progress: Progress | None = None
    done: bool = False
    result: Any = None


def read_response(reply: bytes | str) -> Response:
    """What is not a response was damaged on its way, and so is a `ConnectionError`."""
    try:
        text, outbox = _cut_outbox(reply.decode() if isinstance(reply, bytes) else reply)
        fields = json.loads(text)
        if error := fields.get("error"):
            return Response(error=from_code(str(error["code"]), str(error["message"])))
        told = fields.get("progress")
        progress = Progress(str(told["stage"]), int(told["done"]), int(told["total"])) if told else None
        return Response(None, outbox, progress, fields["status"] == "done", fields.get("result"))
    except (ValueError, LookupError, TypeError, AttributeError) as cause:
        raise ConnectionError(f"its answer is not a response ({type(cause).__name__}: {cause})") from cause


def _cut_outbox(text: str) -> tuple[str, list[Envelope]]:
    if not (opening := _OUTBOX.search(text)):
        return text, []
    at, outbox, decoder = opening.end(), [], json.JSONDecoder()
    while text[at] != "]":
        fields, end = decoder.raw_decode(text, at)
        # A request is one line, even if a proxy has indented the response.
        raw = text[at:end].replace("\n", " ")
        outbox.append(Envelope(str(fields["from"]), str(fields["to"]), str(fields["body"]), raw))
        at = gap.end() if (gap := _GAP.match(text, end)) else end
    return text[: opening.end()] + text[at:], outbox


def with_envelopes(head: bytes, name: str, envelopes: list[Envelope]) -> bytes:
    """Adds a list of envelopes to a JSON object, without encoding them again."""
    return b'%b,"%b":[%b]}' % (head[:-1], name.encode(), ",".join(one.text for one in envelopes).encode())
