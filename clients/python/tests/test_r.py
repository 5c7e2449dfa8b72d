"""One study with a site served by the R package, and the other by this one."""

import re
import shutil
import subprocess

import pytest
import weft
from support import POOLED

SERVER = """
options(weft.home = commandArgs(TRUE), weft.caller = "from-r")
requests <- file("stdin", "r")
while (length(request <- readLines(requests, 1)) > 0) {
  writeLines(trimws(do.call(weft::weft_step_ds, list(request))))
  flush(stdout())
}
"""


def has_package():
    probe = ["Rscript", "-e", "library(weft)"]
    return shutil.which("Rscript") and subprocess.run(probe, capture_output=True, check=False).returncode == 0


def test_a_site_in_r_and_a_site_in_python(fresh, tmp_path):
    if not has_package():
        pytest.skip("it needs R, with the package weft installed")
    charter, homes = fresh
    (tmp_path / "server.R").write_text(SERVER)
    command = ["Rscript", tmp_path / "server.R", homes["clinic"].path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:

        def in_r(request):
            server.stdin.write(re.sub(rb"[^\w.+;:,-]", lambda odd: b"$%02x" % ord(odd[0]), request) + b"\n")
            server.stdin.flush()
            return server.stdout.readline()

        sites = {"clinic": in_r, "insurer": lambda request: homes["insurer"].step(request, caller="from-python")}
        study = {"where": [{"column": "visits", "below": 9}], "statistics": [{"type": "table", "columns": ["plan"]}]}
        release = weft.connect(charter, sites).run(study, progress=False)
    counts = release.frames()[0].query("term == 'n'").set_index("plan")["estimate"]
    assert counts.to_dict() == POOLED.query("visits < 9")["plan"].value_counts().to_dict()
    for home, caller in zip(homes.values(), ["from-r", "from-python"]):
        assert home.export(release.content["id"]).content == release.content
        assert caller in [line["entry"].get("caller") for line in home.log()["entries"]]
