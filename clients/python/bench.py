"""Times the example study from Python against `weft run`, linkage included.

Usage: python clients/python/bench.py [path to weft] [pairs of runs]
"""

import hashlib
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import weft

ROOT = Path(__file__).resolve().parents[2]
EXAMPLES = ROOT / "examples"


def timed(folder: Path, from_python: bool) -> float:
    """On new homes, since old ones would replay the release."""
    folder.mkdir()
    homes = {name: weft.Home(folder / name) for name in ("clinic", "insurer")}
    charter, study, out = folder / "charter.toml", EXAMPLES / "study.toml", folder / "release.json"
    text = (EXAMPLES / "charter.toml").read_text()
    for name, home in homes.items():
        text = text.replace(f"{name.upper()}_KEY", home.init(name))
    charter.write_text(text)
    for name, home in homes.items():
        home.adopt(charter)
        home.load(EXAMPLES / f"{name}.csv", id="patient_id")
    sites = [f"--local={name}={home.path}" for name, home in homes.items()]
    start = time.perf_counter()
    if from_python:
        weft.connect(charter, homes).run(study, out=out, progress=False)
    else:
        subprocess.run(
            [weft.binary_path(), "run", charter, study, "--out", out, *sites], capture_output=True, check=True
        )
    return time.perf_counter() - start


def main(folder: Path, source: Path, pairs: int) -> None:
    binary = Path(shutil.copy(source, folder))
    (folder / "SHA256SUMS").write_text(f"{hashlib.sha256(binary.read_bytes()).hexdigest()}  {binary.name}\n")
    os.environ["WEFT_BINARY"] = str(binary)
    ratios = []
    for pair in range(pairs):
        # Taking turns to go first evens out a change in the machine's load.
        order = (False, True) if pair % 2 else (True, False)
        seconds = {python: timed(folder / f"{pair}-{python}", python) for python in order}
        ratios.append(seconds[True] / seconds[False])
        print(f"weft run {seconds[False]:.2f} s, Python {seconds[True]:.2f} s")
    print(f"Python takes {statistics.median(ratios):.2f} times as long (the median of {pairs} pairs)")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        source = Path(sys.argv[1]) if len(sys.argv) > 1 else ROOT / "target/release/weft"
        main(Path(temporary), source, int(sys.argv[2]) if len(sys.argv) > 2 else 5)
