"""A network with one hidden layer, in NumPy, and the table that it reads."""

from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Model = dict[str, Floats]

SHAPES = {"hidden": [6, 16], "output": [16]}


def read(file: Path | str) -> tuple[Floats, Floats]:
    """The inputs, and whether each patient died. Every scale is a constant: one from the data would mix the patients."""
    table = pd.read_csv(file)
    inputs: list[ArrayLike] = [
        np.ones(len(table)),
        (table["age"] - 65) / 10,
        (table["sex"] == "M") * 2 - 1,
        np.log(table["kappa"] / 1.3) * 2,
        np.log(table["lambda"] / 1.5) * 2,
        np.log(table["creatinine"].fillna(1)) * 3,
    ]
    return np.array(inputs, float).T, table["death"].to_numpy(float)


def initial() -> Model:
    random = np.random.default_rng(1)
    return {name: random.normal(0, 0.3, shape) for name, shape in SHAPES.items()}


def gradients(model: Model, inputs: Floats, died: Floats) -> Model:
    """Of each patient's log loss."""
    units = np.tanh(inputs @ model["hidden"])
    residual = (1 / (1 + np.exp(-units @ model["output"])) - died)[:, None]
    before_tanh = residual * model["output"] * (1 - units**2)
    return {"hidden": inputs[:, :, None] * before_tanh[:, None, :], "output": residual * units}


def accuracy(model: Model, inputs: Floats, died: Floats) -> float:
    return float(np.mean((np.tanh(inputs @ model["hidden"]) @ model["output"] > 0) == died))
