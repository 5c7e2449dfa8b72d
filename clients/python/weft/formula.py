"""Turns a model formula into a study. The binary reads the text, and never evaluates it."""

from collections.abc import Mapping, Sequence
from typing import Any

from .commands import Json, call, encode, parsed
from .errors import BadRequest

Bounds = Mapping[str, Sequence[Any]]


def model(
    formula: str,
    family: str | None = None,
    *,
    breaks: Sequence[Any] | None = None,
    bounds: Bounds | None = None,
    where: Sequence[Mapping[str, Any]] | None = None,
    sites: Sequence[str] | None = None,
    population: Sequence[str] | None = None,
    epsilon: float | None = None,
    require_overlap: bool | None = None,
) -> Json:
    """The study of one regression. The default family is `hazard` for a `Surv()` outcome, and otherwise `linear`."""
    if not isinstance(formula, str):
        raise BadRequest('a formula is a string, such as "died ~ age + sex"')
    written = _given({"formula": formula, "family": family, "breaks": breaks, "bounds": bounds})
    regression = parsed(call("formula", encode(written)))
    fields = {"where": where, "population": population, "epsilon": epsilon, "require_overlap": require_overlap}
    return _given({"statistics": [regression], "sites": sites, **fields})


def _given(fields: Json) -> Json:
    return {name: value for name, value in fields.items() if value is not None}
