import re
import shutil

import pandas as pd
from support import ROOT


def test_the_manuals_examples_run(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    names = {}
    for block in re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(encoding="utf-8"), re.DOTALL):
        exec(block, names)  # noqa: S102
    pooled = pd.read_csv("clinic.csv").merge(pd.read_csv("insurer.csv"))
    count = names["count"].iloc[0]
    # Four times the 95% margin.
    assert abs(count["estimate"] - len(pooled)) < 2 * (count["high"] - count["low"])
    assert names["homes"]["insurer"].status()["paused"]
