"""Deals the patients of flchain.csv to four made-up hospitals, and sets up their homes and the compute pair's.

Usage: python prepare.py flchain.csv FOLDER
"""

import json
import shutil
import sys
from pathlib import Path

import pandas as pd
import weft

SITES = ["clinic", "registry"]
HOSPITALS = ["north", "east", "south", "west"]


def prepare(table: pd.DataFrame, folder: Path) -> None:
    homes = {name: weft.Home(folder / name) for name in SITES + HOSPITALS}
    keys = {name: home.init(name) for name, home in homes.items()}
    charter = {
        "name": "mortality",
        "sites": {name: {"key": keys[name], "capacity": 1} for name in SITES},
        "clients": {name: {"key": keys[name], "capacity": 1600} for name in HOSPITALS},
        "trainings": {"units": ["patient"], "overlap": "none"},
        "privacy": {"epsilon": 1, "delta": 1e-6, "total_epsilon": 10, "total_delta": 2e-5},
    }
    for home in homes.values():
        home.adopt(charter)
    (folder / "charter.json").write_text(json.dumps(charter, indent=2))
    shutil.copy(Path(__file__).with_name("training.toml"), folder)

    # The last fifth stands for data that the analyst may see.
    parts = [*HOSPITALS, "held_out"]
    for at, name in enumerate(parts):
        table.iloc[at :: len(parts)].to_csv(folder / f"{name}.csv", index=False)


if __name__ == "__main__":
    match sys.argv[1:]:
        case [file, folder]:
            prepare(pd.read_csv(file), Path(folder))
        case _:
            sys.exit(__doc__)
