"""Runs `weft relay`, and does for it what only this process can: call functions, and show what happens."""

import sys
import threading
import warnings
from collections.abc import Mapping
from contextlib import closing, suppress
from typing import Any, Protocol

from tqdm.auto import tqdm

from .channel import Channel, Message, error_of
from .commands import CommandLine, File, Json
from .errors import Unreachable, WeftError
from .home import Home
from .sites import Exchange, Site, Sites

# From `_follow` to the code that called `run`, `link` or `relay`.
_USER_STACK_LEVEL = 4


class OwnParty(Protocol):
    """A party whose turns the relay takes itself."""

    def _introduce(self, channel: Channel) -> None: ...
    def _update(self, report: Message) -> None: ...


def analyst_home(analyst: Home | File | None) -> File | None:
    """As the option `analyst` takes it."""
    if analyst is None:
        return None
    return (analyst if isinstance(analyst, Home) else Home(analyst)).path


def run_relay(
    job: str,
    sites: Mapping[str, Site],
    /,
    *documents: File | bytes,
    progress: bool,
    parties: Mapping[str, OwnParty] | None = None,
    **options: object,
) -> bytes:
    """Returns the body of `done`. However it ends, no command of a site is left running."""
    named = Sites(sites)
    command = CommandLine(f"relay {job}", *documents, progress=progress, **named.options(), **options)
    with closing(command), tqdm(unit="B", unit_scale=True, leave=False, disable=not progress) as bar:
        channel = Channel(command)
        calls = _Calls(channel, named.callables)
        try:
            last = _follow(channel, calls, parties or {}, bar)
        except WeftError:
            if calls.exception is None:
                raise
        finally:
            channel.stop()
    if calls.exception is not None:
        raise calls.exception
    if last.header["event"] == "done":
        return last.body
    error = error_of(last.header | {"message": command.without_copies(last.header["message"])})
    raise error from (calls.losses.get(error.site or "") if isinstance(error, Unreachable) else None)


def _follow(channel: Channel, calls: "_Calls", parties: Mapping[str, OwnParty], bar: "tqdm[Any]") -> Message:
    """Returns the relay's last message."""
    for party in parties.values():
        party._introduce(channel)
    while True:
        message = channel.receive()
        header = message.header
        match header["event"]:
            case "request":
                calls.start(header["site"], header["call"], message.body)
            case "party":
                parties[header["site"]]._update(message)
            case "progress":
                _show_progress(bar, header)
            case "stderr":
                # A login may need the analyst to act on it now.
                _say(header["text"])
            case "recovery":
                _say(header["text"] + "\n")
            case "waiting":
                warnings.warn(header["text"], stacklevel=_USER_STACK_LEVEL)
            case "done" | "error":
                return message


def _say(text: str) -> None:
    with suppress(OSError, ValueError):
        print(text, end="", file=sys.stderr, flush=True)


def _show_progress(bar: "tqdm[Any]", progress: Json) -> None:
    bar.total = progress["total"]
    is_new_stage = bar.desc != progress["stage"]
    bar.set_description_str(progress["stage"], refresh=is_new_stage)
    bar.update(progress["done"] - bar.n)


class _Calls:
    """Each call has a thread, so that sites work side by side. One that hangs doesn't keep Python from ending."""

    def __init__(self, channel: Channel, callables: Mapping[str, Exchange]) -> None:
        self._channel = channel
        self._callables = callables
        # Each site's last, as the cause of an `Unreachable`.
        self.losses: dict[str, OSError] = {}
        # Any other exception ends the run.
        self.exception: BaseException | None = None

    def start(self, site: str, number: int, request: bytes) -> None:
        threading.Thread(target=self._call, args=(site, number, request), daemon=True).start()

    def _call(self, site: str, number: int, request: bytes) -> None:
        """The number lets the relay drop the answer to a call that it has given up on."""
        try:
            response = _as_bytes(self._callables[site](request))
        except OSError as cause:
            self.losses[site] = cause
            self._channel.send("lost", _as_bytes(str(cause) or type(cause).__name__), site=site, call=number)
        except BaseException as exception:  # noqa: BLE001
            self.exception = exception
            self._channel.send("stop")
        else:
            self._channel.send("response", response, site=site, call=number)


def _as_bytes(answer: object) -> bytes:
    if isinstance(answer, str):
        return answer.encode(errors="replace")
    if isinstance(answer, bytes | bytearray):
        return bytes(answer)
    raise ConnectionError(f"its answer is a {type(answer).__name__}, not bytes or text")
