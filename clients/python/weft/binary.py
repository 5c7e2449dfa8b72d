"""Finds the binary, and checks it against its manifest and our needs before anything else runs it."""

import base64
import csv
import hashlib
import json
import os
import re
import subprocess
from functools import cache
from importlib import metadata
from pathlib import Path, PurePosixPath
from typing import Any

from .errors import BinaryRefused

_VERSIONS = {"envelope_version": 1, "release_format": 2}
_COMMANDS = {
    *("init", "adopt", "load", "status", "approve", "policy", "pause", "resume", "cancel", "log", "audit", "export"),
    *("backup", "restore", "plan", "verify", "report", "step", "psi", "triples", "compute"),
    *("relay", "party", "save", "formula", "terms", "predict", "kept", "forget", "rehearse", "concepts", "extract"),
    *("contribute", "doctor", "anchor"),
}


def binary_path() -> Path:
    """The checked binary: `$WEFT_BINARY` if that is set, else the one installed with this package."""
    return _find()[0]


def capabilities() -> dict[str, Any]:
    """The binary's versions, commands and limits."""
    return dict(_find()[1])


def _find() -> tuple[Path, dict[str, Any]]:
    explicit = os.environ.get("WEFT_BINARY")
    path, digest, manifest = _listed(Path(explicit).absolute()) if explicit else _installed()
    try:
        stat = path.stat()
        return path, _check(path, digest, manifest, (stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns))
    except OSError as cause:
        raise BinaryRefused(f"{path} can't be run: {cause}") from cause


def _listed(path: Path) -> tuple[Path, str, str]:
    manifest = path.parent / "SHA256SUMS"
    try:
        text = manifest.read_text(encoding="utf-8", errors="replace")
    except OSError as cause:
        raise BinaryRefused(f"WEFT_BINARY needs a SHA256SUMS in its folder: {cause}") from cause
    for digest, name in re.findall(r"^([0-9a-fA-F]{64}) [ *](.+)$", text, re.MULTILINE):
        if PurePosixPath(name).name == path.name:
            return path, digest.lower(), str(manifest)
    raise BinaryRefused(f"{manifest} doesn't list {path.name}")


@cache
def _installed() -> tuple[Path, str, str]:
    try:
        package = metadata.distribution("weft-mpc")
    except metadata.PackageNotFoundError:
        raise BinaryRefused("weft-mpc is not installed; install it with pip, or set WEFT_BINARY") from None
    # Not `package.files`, which from Python 3.12 leaves out a file that isn't where the RECORD says.
    for row in csv.reader((package.read_text("RECORD") or "").splitlines()):
        entry = re.fullmatch(r"(.*/weft(?:\.exe)?),sha256=([\w-]{43})", ",".join(row[:2]), re.ASCII)
        if entry:
            digest = base64.urlsafe_b64decode(entry[2] + "=").hex()
            return (
                _script(Path(str(package.locate_file(""))), PurePosixPath(entry[1])),
                digest,
                "the RECORD of weft-mpc",
            )
    raise BinaryRefused("the RECORD of weft-mpc has no SHA-256 of an installed binary; install the package again")


def _script(packages: Path, recorded: PurePosixPath) -> Path:
    """`pip install --target` moves the scripts' folder in among the packages, after it has written the RECORD."""
    moved = packages / recorded.parent.name / recorded.name
    # It comes first, since the recorded path then leads out of the target, perhaps to another weft.
    return (moved if moved.is_file() else packages / recorded).resolve()


@cache
def _check(path: Path, digest: str, manifest: str, _stamp: tuple[int, ...]) -> dict[str, Any]:
    """The stamp is in the cache's key, so that a file that changes later is checked again."""
    found = hashlib.sha256(path.read_bytes()).hexdigest()
    if found != digest:
        raise BinaryRefused(f"{path} has the SHA-256 {found}, but {manifest} lists {digest}; install it again")
    done = subprocess.run([path, "capabilities"], stdin=subprocess.DEVNULL, capture_output=True, check=False)
    try:
        offered: dict[str, Any] = json.loads(done.stdout)
        lacking = sorted(_COMMANDS.difference(offered["commands"]))
    except (ValueError, KeyError, TypeError) as cause:
        said = done.stderr.decode(errors="replace").strip()
        raise BinaryRefused(f"{path} doesn't print its capabilities (status {done.returncode}) {said}") from cause
    if lacking:
        raise BinaryRefused(f"{path} lacks commands that this package needs: {', '.join(lacking)}")
    for name, needed in _VERSIONS.items():
        if offered.get(name) != needed:
            raise BinaryRefused(f"{path} has {name} {offered.get(name)}, and this package needs {needed}")
    return offered
