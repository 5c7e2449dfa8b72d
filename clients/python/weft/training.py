"""The server's side of one round of a training, for any framework."""

import tempfile
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from .arrays import Arrays, decoded, packed
from .commands import Document, File, Json, located, parsed
from .errors import BadRequest
from .home import Home
from .relaying import analyst_home, run_relay
from .sites import Site


@dataclass(frozen=True)
class Collected:
    """`reasons` says why each of `rejected` was, and `unreadable` the same of messages that name no client.

    Under `adaptive_clip`, `next_clip` is the `clip` for the next round.
    """

    mean: dict[str, NDArray[np.float32]]
    accepted: list[str]
    rejected: list[str]
    reasons: dict[str, str]
    unreadable: list[str]
    receipt: Json
    next_clip: float | None


def collect(
    charter: Document | bytes,
    training: Document,
    round: int,
    messages: Iterable[bytes] | Mapping[str, bytes],
    sites: Mapping[str, Site],
    *,
    model: str | None = None,
    clip: float | None = None,
    reference: Arrays | bytes | None = None,
    max_bytes: int | None = None,
    analyst: Home | File | None = None,
) -> Collected:
    """The noisy mean of the updates whose proofs hold. It holds one message at a time, so they may come from a generator.

    `sites` and `analyst` are as for `connect`, and only the compute pair is called. `model` is a hash or a name of the
    model that the round starts from. `reference` is for the rules `trust` and `centred_clipping`.
    """
    with tempfile.TemporaryDirectory() as folder:
        files = _spool(messages.values() if isinstance(messages, Mapping) else messages, Path(folder))
        documents = [located(charter), located(training), *files]
        options: Json = {"round": round, "model": model, "clip": clip, "reference": packed(reference)}
        options["analyst"] = analyst_home(analyst)
        done = run_relay("round", sites, *documents, progress=False, max_bytes=max_bytes, **options)
    result = parsed(done)
    return Collected(
        mean=decoded(result["mean"], result["arrays"]),
        accepted=result["accepted"],
        rejected=list(result["rejected"]),
        reasons=result["rejected"],
        unreadable=result["unreadable"],
        receipt=result["receipt"],
        next_clip=result["next_clip"],
    )


def _spool(messages: Iterable[bytes], folder: Path) -> list[Path]:
    files = []
    for at, message in enumerate(messages):
        if not isinstance(message, bytes | bytearray | memoryview):
            raise BadRequest(f"a message is the bytes that `contribute` gave, not a {type(message).__name__}")
        files.append(folder / str(at))
        files[-1].write_bytes(message)
    return files
