"""How a relay reaches a site: a local home, a command, or a callable."""

import os
import subprocess
import threading
import time
import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress

from .binary import binary_path
from .commands import flags
from .errors import BadEnvelope, BadRequest, NoResponse
from .home import Home
from .responses import Response, read_response

Site = Home | os.PathLike[str] | str | Sequence[str | os.PathLike[str]] | Callable[[bytes], bytes | str]

# The seconds to rest before each attempt. A command that has only ended needs none.
_RESTS = (0, 0, 0.2, 0.4, 0.8, 1.6)
_PATIENCE_SECONDS = 15
_MAX_RESPONSE_BYTES = 1 << 30


class Stream:
    """A process that answers a line with a line. It starts when it is needed, and again after it has failed."""

    def __init__(self, command: str | Sequence[str | os.PathLike[str]]) -> None:
        self._command = command
        self._process: subprocess.Popen[bytes] | None = None

    @classmethod
    def local(cls, home: Home, command: str, scope: str | None = None) -> "Stream":
        return cls([binary_path(), command, *flags({"home": home.path, "stream": True, "scope": scope})])

    def __call__(self, request: bytes) -> bytes:
        if self._process is None:
            shell, pipe = isinstance(self._command, str), subprocess.PIPE
            self._process = subprocess.Popen(self._command, shell=shell, stdin=pipe, stdout=pipe, bufsize=1 << 16)
        stdin, stdout = self._process.stdin, self._process.stdout
        assert stdin and stdout
        try:
            stdin.writelines([request, b"\n"])
            stdin.flush()
            # A login may print a greeting first.
            while line := stdout.readline(_MAX_RESPONSE_BYTES):
                if line.startswith(b"{"):
                    return line
            raise ConnectionError(f"{self._command!r} closed its output")
        except BaseException:
            self.close(by_force=True)
            raise

    def close(self, by_force: bool = False) -> None:
        process, self._process = self._process, None
        if process and process.stdin and process.stdout:
            if by_force:
                process.kill()
            with suppress(OSError):
                process.stdin.close()
            with suppress(subprocess.TimeoutExpired):
                process.wait(timeout=5)
            process.kill()
            process.wait()
            process.stdout.close()


class Link:
    """A site for the length of one run."""

    def __init__(self, name: str, site: Site) -> None:
        self.name, self._closed = name, False
        self._exchange: Callable[[bytes], bytes | str]
        if isinstance(site, Home | os.PathLike):
            self._exchange = Stream.local(site if isinstance(site, Home) else Home(site), "step")
        elif callable(site):
            self._exchange = site
        elif isinstance(site, str) and os.path.isdir(site):
            raise BadRequest(f"a string is a shell command, and {site!r} is a folder; give weft.Home({site!r})")
        elif isinstance(site, Sequence) and site:
            self._exchange = Stream(site)
        else:
            raise BadRequest(f"the site {name!r} is {site!r}, not a home, a command or a callable")

    def call(self, request: bytes, first: bool) -> Response:
        """Repeats a request that gets no response or is damaged on its way, which is always safe."""
        response = Response(error=NoResponse("the run was interrupted"))
        for rest in _RESTS:
            time.sleep(rest)
            if self._closed:
                break
            try:
                response = read_response(self._first_exchange(request) if first else self._exchange(request))
            except OSError as cause:
                self._hang_up(by_force=True)
                failure = NoResponse(f"no response in {len(_RESTS)} attempts: {cause}")
                failure.__cause__ = cause
                response = Response(error=failure)
            if not isinstance(response.error, NoResponse | BadEnvelope):
                break
        return response

    def _first_exchange(self, request: bytes) -> bytes | str:
        """No turn has a time limit, but silence at the start is most often a command without `--stream`."""
        hint = f"Still waiting for {self.name}. Does it answer as `weft step --stream` does?"
        timer = threading.Timer(_PATIENCE_SECONDS, warnings.warn, [hint])
        timer.daemon = True
        timer.start()
        try:
            return self._exchange(request)
        finally:
            timer.cancel()

    def _hang_up(self, by_force: bool) -> None:
        if isinstance(self._exchange, Stream):
            self._exchange.close(by_force)

    def close(self, by_force: bool) -> None:
        self._closed = True
        self._hang_up(by_force)
