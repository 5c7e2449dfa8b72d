"""Runs one of the binary's commands, with no shell."""

import json
import os
import re
import subprocess
import tempfile
import warnings
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from decimal import Decimal
from pathlib import Path
from typing import Any

import numpy as np

from .binary import binary_path
from .errors import BadRequest, WeftError, from_code

Json = dict[str, Any]
File = str | os.PathLike[str]
# A charter, study, program, release or log: its file, or its content.
Document = File | Mapping[str, Any]


def encode(value: object) -> bytes:
    try:
        return json.dumps(_plain(value), separators=(",", ":"), allow_nan=False).encode()
    except (TypeError, ValueError) as cause:
        raise BadRequest(f"it can't be written as JSON: {cause}") from cause


def _plain(value: object) -> object:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    # The binary takes a JSON number only where every reader would keep it exact.
    if isinstance(value, Decimal) or (isinstance(value, int) and abs(value) >= 2**53):
        return str(value)
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, Iterable) and not isinstance(value, str | bytes):
        return [_plain(item) for item in value]
    return value


def absolute(file: File) -> Path:
    """It still names the same file after a change of folder, and a file called `-` is not stdin."""
    return Path(file).expanduser().absolute()


def flags(options: Mapping[str, object]) -> list[str]:
    """A value is joined to its flag, so that it can't be read as another flag."""
    given = {name.replace("_", "-"): value for name, value in options.items() if value is not None}
    return [
        f"--{name}" if value is True else f"--{name}={value}" for name, value in given.items() if value is not False
    ]


def call(command: str, *arguments: File | bytes, stdin: bytes = b"", **options: object) -> str:
    """Returns what the command printed. An argument of bytes goes through a temporary file, so is never private."""
    words = [str(binary_path()), command, *flags(options), "--"]
    copies = []
    with ExitStack() as stack:
        for argument in arguments:
            if isinstance(argument, bytes):
                file = Path(stack.enter_context(tempfile.TemporaryDirectory()), "document")
                file.write_bytes(argument)
                copies.append(f"{file}: ")
                argument = file
            words.append(os.fspath(argument))
        done = subprocess.run(words, input=stdin, capture_output=True, check=False)
    said = done.stderr.decode(errors="replace").strip()
    for name in copies:
        said = said.replace(name, "")
    # `step` refuses on stdout, with a response like any other.
    if done.returncode == 0 or (command == "step" and done.stdout):
        if said and command != "init":
            warnings.warn(said, stacklevel=3)
        return done.stdout.decode()
    if failure := re.search(r"^weft: ([a-z_]+): (.*)", said, re.MULTILINE | re.DOTALL):
        raise from_code(failure[1], failure[2])
    # Status 2 is for arguments that the binary could not parse.
    raise (BadRequest if done.returncode == 2 else WeftError)(said or f"weft ended with status {done.returncode}")


def located(document: Document) -> Path | bytes:
    """A document as an argument of `call`."""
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
