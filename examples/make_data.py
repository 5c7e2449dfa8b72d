"""Writes clinic.csv and insurer.csv from statsmodels' copy of the RAND Health Insurance Experiment."""

from __future__ import annotations

import csv
import math
import random
from pathlib import Path

from statsmodels.datasets import randhie

ROWS = 5000
AT_ONE_SITE_ONLY = 600


def columns(row: dict[str, float]) -> dict[str, dict[str, object]]:
    coinsurance = round(math.expm1(row["lncoins"]))
    plan = "deductible" if row["idp"] else "coinsurance" if coinsurance else "free"
    health = "poor" if row["hlthp"] else "fair" if row["hlthf"] else "good" if row["hlthg"] else "excellent"
    return {
        "clinic": {"visits": int(row["mdvis"]), "health": health, "chronic": round(row["disea"], 1)},
        "insurer": {"plan": plan, "coinsurance": coinsurance},
    }


def main() -> None:
    rng = random.Random(1974)
    rows = rng.sample(randhie.load_pandas().data.to_dict("records"), ROWS)
    patients = [(f"P{number}", columns(row)) for number, row in zip(rng.sample(range(10**5, 10**6), ROWS), rows)]
    for site, own in (("clinic", patients[:-AT_ONE_SITE_ONLY]), ("insurer", patients[AT_ONE_SITE_ONLY:])):
        rng.shuffle(own)
        with Path(__file__).with_name(f"{site}.csv").open("w", newline="") as file:
            writer = csv.writer(file, lineterminator="\n")
            writer.writerow(["patient_id", *own[0][1][site]])
            writer.writerows([name, *values[site].values()] for name, values in own)


if __name__ == "__main__":
    main()
