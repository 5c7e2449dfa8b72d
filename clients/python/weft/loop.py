"""The loop that carries envelopes between sites until all are done. It is trusted with nothing."""

import base64
import random
import secrets
import time
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from tqdm.auto import tqdm

from .commands import Json, encode
from .errors import BadRequest, Busy, CharterMismatch, Stalled, TurnConflict, UnknownSession
from .responses import Envelope, Progress, Response, with_envelopes
from .sites import Link, Site

SESSIONS = 4
_BACKOFF_SECONDS = 0.25
_PASSING = (Busy, UnknownSession, TurnConflict, Stalled)


def drive(sites: Mapping[str, Site], opening: Json, charter: str | None, progress: bool) -> dict[str, Any]:
    """Returns each site's result. `opening` goes in turn 0, and `charter` is the digest that all must announce."""
    links = [Link(name, site) for name, site in sites.items()]
    if not links:
        raise BadRequest("no site was given")
    pool, finished = ThreadPoolExecutor(len(links)), False
    try:
        with tqdm(unit="B", unit_scale=True, leave=False, disable=not progress) as bar:
            for attempt in range(1, SESSIONS + 1):
                try:
                    results = _session(pool, links, opening, charter, bar)
                    break
                except _PASSING:
                    if attempt == SESSIONS:
                        raise
                # Two analysts who blocked each other must not come back at the same moment.
                time.sleep(_BACKOFF_SECONDS * 2**attempt * random.SystemRandom().uniform(0.5, 1.5))
        finished = True
        return results
    finally:
        # After an interrupt a thread may still be waiting for its site, and ending the process frees it.
        for link in links:
            link.close(by_force=not finished)
        pool.shutdown(wait=False, cancel_futures=True)


def _session(
    pool: ThreadPoolExecutor, links: list[Link], opening: Json, charter: str | None, bar: "tqdm[Any]"
) -> dict[str, Any]:
    session, turn = secrets.token_urlsafe(18), 0
    results: dict[str, Any] = {}
    progress: dict[str, Progress] = {}
    inboxes: dict[str, list[Envelope]] = {link.name: [] for link in links}
    while waiting := [link for link in links if link.name not in results]:
        head = encode({"session": session, "turn": turn, **({} if turn else opening)})
        calls = {
            link.name: pool.submit(link.call, with_envelopes(head, "inbox", inboxes[link.name]), turn == 0)
            for link in waiting
        }
        responses = {name: call.result() for name, call in calls.items()}
        _raise_gravest(responses)
        inboxes, advanced = {name: [] for name in inboxes}, False
        for name, response in responses.items():
            for envelope in response.outbox:
                _check(name, envelope, inboxes, None if turn else charter)
                inboxes[envelope.recipient].append(envelope)
            if response.done:
                results[name] = response.result
            advanced |= response.done or bool(response.outbox)
            if response.progress and response.progress != progress.get(name):
                progress[name], advanced = response.progress, True
        if not advanced:
            raise Stalled(f"the session stalled in round {turn}")
        # The site with the most to move is in every stage.
        if shown := max(progress.values(), key=lambda one: one.total, default=None):
            bar.total, bar.n = shown.total, shown.done
            bar.set_description("".join(filter(str.isprintable, shown.stage)))
        turn += 1
    return results


def _raise_gravest(responses: Mapping[str, Response]) -> None:
    """An error that a new session can't mend comes before one that it could."""
    errors = [(name, response.error) for name, response in responses.items() if response.error]
    if errors:
        name, error = min(errors, key=lambda pair: isinstance(pair[1], _PASSING))
        error.site = name
        raise error


def _check(name: str, envelope: Envelope, names: Mapping[str, object], charter: str | None) -> None:
    # Sites that agree with each other would otherwise spend budget on a release that fails to verify here.
    if charter is not None and _announced_charter(envelope) != charter:
        raise CharterMismatch(f"{name!r} has adopted a different charter from this one")
    if envelope.sender != name:
        raise BadRequest(f"the site given as {name!r} is {envelope.sender!r}")
    if envelope.recipient not in names:
        raise BadRequest(f"{name!r} writes to {envelope.recipient!r}; give every site of the charter")


def _announced_charter(hello: Envelope) -> str | None:
    try:
        digest = base64.urlsafe_b64decode(hello.body + "==")[96:128]
    except ValueError:
        return None
    return base64.urlsafe_b64encode(digest).decode().rstrip("=")
