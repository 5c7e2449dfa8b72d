"""Reads new data as the sites read theirs for a fit. A variable is in the release's canonical form."""

from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .cells import texts
from .commands import Json, call, encode, parsed
from .errors import BadRequest

Floats = NDArray[np.float64]


def name(variable: Json, label: str | None = None) -> str:
    """A coefficient's name: `age`, `log(kappa)`, `sex[M]` or `age[65, 90]`."""
    column, breaks = str(variable["column"]), variable.get("breaks", [])
    if label is None:
        return f"{variable['transform']}({column})" if "transform" in variable else column
    bins = {low: f"[{low}, {high}{']' if high == breaks[-1] else ')'}" for low, high in pairwise(breaks)}
    return column + bins.get(label, f"[{label}]")


def _canonical(charter: bytes, study: Json) -> Json:
    """Only the binary reads a charter, so what a release leaves out is asked of `plan`."""
    canonical: Json = parsed(call("plan", charter, encode(study), format="json"))["study"]
    return canonical


def _is_date(point: str) -> bool:
    return point.count("-") == 2 and point[4:5] == "-"


def _points(points: list[str]) -> Floats:
    """A date counts as days since 1970."""
    return np.array(points, "datetime64[D]").astype(float) if _is_date(points[0]) else np.array(points, float)


def _column(data: pd.DataFrame, column: str) -> "pd.Series[Any]":
    if (count := list(data.columns).count(column)) != 1:
        raise BadRequest(f"the data must have one column named {column!r}, and has {count}")
    return data[column]


def _clipped(data: pd.DataFrame, column: str, bounds: list[str]) -> Floats:
    given, is_date = _column(data, column), _is_date(bounds[0])
    try:
        if is_date:
            dates = pd.to_datetime(pd.Series(texts(given), dtype=object), format="%Y-%m-%d")
            values = (dates - pd.Timestamp(0)).dt.days.to_numpy(float)
        else:
            values = np.array([float(text or "nan") for text in texts(given)])
    except ValueError as cause:
        raise BadRequest(f"{column!r} must hold {'dates, as 2027-01-31' if is_date else 'numbers'}") from cause
    low, high = _points(bounds)
    return np.asarray(np.clip(values, low, high), float)


def numbers(data: pd.DataFrame, variable: Json, charter: bytes) -> Floats:
    """Clipped, then transformed. A missing value is NaN."""
    if "since" in variable:
        study = {"statistics": [{"type": "moments", "columns": [variable["column"], variable["since"]]}]}
        dates = _canonical(charter, study)["statistics"][0]["columns"]
        end, start = (_clipped(data, date["column"], date["bounds"]) for date in dates)
        if "censor" in variable:
            end = np.fmin(end, _points([variable["censor"]]))
        low, high = _points(variable["bounds"])
        values = np.clip(end - start, low, high)
    else:
        values = _clipped(data, variable["column"], variable["bounds"])
    if "transform" in variable:
        values = np.log(values) if variable["transform"] == "log" else np.log1p(values)
    return np.asarray(values, float)


def _labels(data: pd.DataFrame, variable: Json, charter: bytes, known: list[str]) -> list[str | None]:
    """Each row's level or lower break, or `None` if the fit would have left the row out."""
    column, missing = variable["column"], variable.get("missing")
    if breaks := variable.get("breaks"):
        values, edges = numbers(data, variable, charter), _points(breaks)
        # The last bin is closed.
        places = np.searchsorted(edges, values, side="right") - (values == edges[-1])
        bins = [None, *breaks[:-1], None]
        return [missing if np.isnan(value) else bins[place] for value, place in zip(values, places)]
    labels = [text or missing for text in texts(_column(data, column))]
    # The reference has no coefficient, and nor has a mistyped level. The charter tells them apart.
    if others := sorted({label for label in labels if label is not None}.difference(known)):
        _canonical(charter, {"where": [{"column": column, "in": others}], "statistics": [{"type": "count"}]})
    return labels


def features(data: pd.DataFrame, variable: Json, charter: bytes, labels: list[str]) -> list[Floats]:
    """A term's columns of the design matrix. `labels` are those of its levels that have a coefficient."""
    if "bounds" in variable and "breaks" not in variable:
        return [numbers(data, variable, charter)]
    found = _labels(data, variable, charter, labels)
    return [np.array([np.nan if one is None else one == label for one in found], float) for label in labels]
