"""Named arrays, as the binary reads and writes them."""

import base64
import math
from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .commands import encode
from .errors import BadRequest
from .feeding import Chunk

Arrays = Mapping[str, ArrayLike]

_FLOAT = np.dtype("<f4")


def as_floats(arrays: Arrays) -> dict[str, NDArray[np.float32]]:
    """In the order of their names."""
    if not (isinstance(arrays, Mapping) and all(isinstance(name, str) for name in arrays)):
        raise BadRequest('an update has each array under its name, as in {"w": change}')
    return {name: _floats(name, arrays[name]) for name in sorted(arrays)}


def _floats(name: str, values: ArrayLike) -> NDArray[np.float32]:
    array = np.asarray(values)
    if array.dtype.kind not in "biuf":
        raise BadRequest(f"the array {name!r} holds {array.dtype}, not real numbers")
    # What overflows is infinite, so the update goes up as zeros. A warning could be made an error that the server sees.
    with np.errstate(all="ignore"):
        return np.asarray(array, dtype=_FLOAT, order="C")


def chunks(arrays: Arrays) -> list[Chunk]:
    """A line with their shapes, and then their values."""
    floats = as_floats(arrays)
    shapes = encode({name: array.shape for name, array in floats.items()})
    return [shapes + b"\n", *(array.reshape(-1).view(np.uint8).data for array in floats.values())]


def packed(arrays: Arrays | bytes | None) -> bytes | None:
    return arrays if arrays is None or isinstance(arrays, bytes) else b"".join(chunks(arrays))


def decoded(encoded: str, shapes: Mapping[str, list[int]]) -> dict[str, NDArray[np.float32]]:
    rest = np.frombuffer(base64.urlsafe_b64decode(encoded + "=="), _FLOAT).astype(np.float32)
    arrays = {}
    for name, shape in shapes.items():
        values, rest = np.split(rest, [math.prod(shape)])
        arrays[name] = values.reshape(shape)
    return arrays
