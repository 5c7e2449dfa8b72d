"""Exact integers, as arrays of Python ints, which no ring overflows; and fixed-point values."""

from collections.abc import Iterable
from decimal import Decimal
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .errors import BadRequest

Integers = NDArray[np.object_]
Numbers = ArrayLike | Decimal | Fraction | Iterable[Any]


def _hides_meaning(values: Any) -> bool:
    """Whether making objects of them would drop a mask or a unit of time."""
    if isinstance(values, np.ndarray):
        objects = values.flat if values.dtype == object else ()
        return np.ma.is_masked(values) or values.dtype.kind in "mM" or any(map(_hides_meaning, objects))
    if isinstance(values, list | tuple):
        return any(map(_hides_meaning, values))
    return isinstance(values, np.datetime64 | np.timedelta64)


def _items(values: Numbers) -> tuple[list[Any], tuple[int, ...]]:
    """Row after row, with the shape. Without `object`, NumPy would make floats of 2**63 and -1."""
    array = np.asarray(values, dtype=object)
    if _hides_meaning(values if isinstance(values, np.ndarray | list | tuple) else array):
        raise BadRequest("masked values, dates or durations are not numbers; say which numbers they stand for")
    return [item.item() if isinstance(item, np.generic) else item for item in array.flat], array.shape


def _integers(items: list[Any], name: str) -> list[int]:
    for at, item in enumerate(items):
        if not isinstance(item, int):
            raise BadRequest(f"item {at} of {name} is a {type(item).__name__}, not an integer; see weft.to_fixed")
    return [int(item) for item in items]


def to_decimals(values: Numbers, name: str) -> list[str]:
    return [str(item) for item in _integers(_items(values)[0], f"the input {name!r}")]


def from_decimals(texts: Iterable[str | int]) -> Integers:
    return np.array([int(text) for text in texts], dtype=object)


def to_fixed(values: Numbers, bits: int) -> Integers:
    """The integers nearest to `values` times 2**bits, exactly, with ties to even. The shape is kept."""
    (items, shape), scale, fixed = _items(values), Fraction(2) ** int(bits), []
    for at, item in enumerate(items):
        try:
            fixed.append(round(Fraction(item) * scale))
        except (ValueError, OverflowError, TypeError):
            raise BadRequest(f"item {at} is not a finite number") from None
    return np.array(fixed, dtype=object).reshape(shape)


def from_fixed(values: Numbers, bits: int) -> NDArray[np.float64]:
    """The floats nearest to `values` over 2**bits. It is for opened values: a share means nothing alone."""
    (items, shape), scale = _items(values), Fraction(2) ** int(bits)
    return np.array([float(item / scale) for item in _integers(items, "the values")], dtype=float).reshape(shape)
