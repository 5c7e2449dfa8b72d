import os
import re
import shutil
import subprocess
from pathlib import Path

import pandas as pd
import pytest
import weft
from support import ROOT


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, binary):
    shutil.copytree(ROOT / "examples", tmp_path, dirs_exist_ok=True)
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/weft").symlink_to(binary)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=os.pathsep)
    monkeypatch.chdir(tmp_path)


def follow(guide, until=None):
    """Runs a guide's examples, up to a heading, and returns the names that its Python defines."""
    text, names = (ROOT / f"docs/guides/{guide}.md").read_text(encoding="utf-8"), {}
    text = text[: text.index(f"## {until}")] if until else text
    for language, block in re.findall(r"```(sh|python)\n(.*?)```", text, re.DOTALL):
        if language == "sh":
            subprocess.run(["sh", "-euc", block], stdin=subprocess.DEVNULL, check=True)
        else:
            exec(block, names)  # noqa: S102
    return names


def pooled():
    return pd.read_csv("clinic.csv").merge(pd.read_csv("insurer.csv"))


def test_custodian():
    follow("custodian")
    status = weft.Home("clinic").status()
    assert [one["id"] for one in status["releases"]] == [weft.verify("charter.toml", "release.json").content["id"]]
    assert not status["paused"]


def test_analyst():
    follow("custodian", until="Let an analyst in")
    fit = follow("analyst")["fit"]
    assert abs(fit.n - len(pooled())) < 500
    assert fit.coef().notna().all()
    assert "0.9" in Path("report.html").read_text(encoding="utf-8")


def test_method_author():
    follow("custodian", until="Load your patients")
    truth = pooled()["visits"].clip(0, 30) @ pooled()["coinsurance"].round()
    # Laplace noise passes 15 times its scale less than once in a million.
    assert abs(follow("method-author")["total"] - truth) < 15 * 3000 < truth
