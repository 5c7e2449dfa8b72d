"""Runs one of the binary's commands, with no shell."""

import datetime
import json
import os
import re
import subprocess
import tempfile
import warnings
from collections.abc import Iterable, Mapping
from contextlib import ExitStack, closing
from decimal import Decimal
from pathlib import Path
from typing import Any

import numpy as np

from .binary import binary_path
from .errors import BadRequest, WeftError, from_code
from .feeding import Chunk, run_fed

Json = dict[str, Any]
File = str | os.PathLike[str]
# A charter, study, training, program, release or log: its file, or its content.
Document = File | Mapping[str, Any]

# For arguments that the binary could not parse.
_USAGE_STATUS = 2
# What these say on stderr only confirms what was asked.
_CONFIRMING = ("init", "extract")
# A refusal of `step` is a response like any other, and a problem that `doctor` or `replay` finds is a finding.
_FAILING_ON_STDOUT = ("step", "doctor", "replay")


def encode(value: object) -> bytes:
    try:
        return json.dumps(_plain(value), separators=(",", ":"), allow_nan=False).encode()
    except (TypeError, ValueError) as cause:
        raise BadRequest(f"it can't be written as JSON: {cause}") from cause


def _plain(value: object) -> object:
    # Ids and decimal integers come by the million.
    if type(value) is list and set(map(type, value)) == {str}:
        return value
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    # The binary takes a JSON number only where every reader would keep it exact.
    if isinstance(value, Decimal) or (isinstance(value, int) and abs(value) >= 2**53):
        return str(value)
    # With a time of day it is no date, and the binary says so.
    if isinstance(value, datetime.date):
        return value.isoformat().removesuffix("T00:00:00")
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, Iterable) and not isinstance(value, str | bytes):
        return [_plain(item) for item in value]
    return value


def absolute(file: File) -> Path:
    """It still names the same file after a change of folder, and a file called `-` is not stdin."""
    return Path(file).expanduser().absolute()


def flags(options: Mapping[str, object]) -> list[str]:
    """A value is joined to its flag, so that it can't be read as another flag. A list repeats the flag."""
    words = []
    for name, given in options.items():
        flag = "--" + name.replace("_", "-")
        for value in given if isinstance(given, list) else [given]:
            if value is not None and value is not False:
                words.append(flag if value is True else f"{flag}={value}")
    return words


class CommandLine:
    """An argument or an option of bytes is a temporary file until `close`, so is never private."""

    def __init__(self, command: str, *arguments: File | bytes, **options: object) -> None:
        self._folders = ExitStack()
        self._copies: list[str] = []
        files = {name: self._path(value) for name, value in options.items() if isinstance(value, bytes)}
        self.words = [str(binary_path()), *command.split(), *flags(options | files), "--", *map(self._path, arguments)]
        if any("\0" in word for word in self.words):
            self.close()
            raise BadRequest("a name, a value or a path can't hold the character NUL")

    def close(self) -> None:
        self._folders.close()

    def _path(self, argument: File | bytes) -> str:
        if not isinstance(argument, bytes):
            return os.fspath(argument)
        copy = Path(self._folders.enter_context(tempfile.TemporaryDirectory()), "document")
        copy.write_bytes(argument)
        self._copies.append(str(copy))
        return str(copy)

    def without_copies(self, message: str) -> str:
        """The names of the temporary files would mean nothing to the user."""
        for copy in self._copies:
            message = message.replace(f"{copy}: ", "")
        return message

    def said(self, stderr: bytes) -> str:
        return self.without_copies(stderr.decode(errors="replace").strip())

    def failure(self, status: int, stderr: bytes) -> WeftError:
        said = self.said(stderr)
        if coded := re.search(r"^weft: ([a-z_]+): (.*)", said, re.MULTILINE | re.DOTALL):
            return from_code(coded[1], coded[2])
        kind = BadRequest if status == _USAGE_STATUS else WeftError
        return kind(said or f"weft ended with status {status}")


def call(command: str, *arguments: File | bytes, stdin: bytes | Iterable[Chunk] = b"", **options: object) -> str:
    """Returns what the command printed."""
    with closing(CommandLine(command, *arguments, **options)) as line:
        if isinstance(stdin, bytes):
            done = subprocess.run(line.words, input=stdin, capture_output=True, check=False)
        else:
            done = run_fed(line.words, stdin)
    if done.returncode != 0 and not (command in _FAILING_ON_STDOUT and done.stdout):
        raise line.failure(done.returncode, done.stderr)
    if (said := line.said(done.stderr)) and command not in _CONFIRMING:
        warnings.warn(said, stacklevel=3)
    return done.stdout.decode()


def located(document: Document | bytes) -> Path | bytes:
    """A document as an argument of `call`."""
    if isinstance(document, bytes):
        return document
    return encode(document) if isinstance(document, Mapping) else absolute(document)


def read(document: Document) -> bytes:
    found = located(document)
    try:
        return found if isinstance(found, bytes) else found.read_bytes()
    except OSError as cause:
        raise BadRequest(str(cause)) from cause


def parsed(text: str | bytes) -> Json:
    value: Json = json.loads(text)
    return value
