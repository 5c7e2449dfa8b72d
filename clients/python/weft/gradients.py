"""Each patient's own gradient, for a training whose unit is `patient`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .arrays import Arrays
from .errors import BadRequest

Patients = NDArray[np.intp]


@dataclass(frozen=True)
class PerPatient:
    """A client has `count` patients, numbered from 0. `gradients` gets the numbers of up to `batch` of them, and returns
    each array with one more dimension in front. A patient's gradient must not depend on any other patient.
    """

    count: int
    gradients: Callable[[Patients], Arrays]
    batch: int = 64

    def __post_init__(self) -> None:
        if self.count < 0 or self.batch < 1:
            raise BadRequest("`count` can't be negative, and `batch` is at least 1")

    @staticmethod
    def from_opacus(model: Any, count: int, loss: Callable[[Patients], Any], batch: int = 64) -> "PerPatient":
        """`model` is an `opacus.GradSampleModule`, and `loss` gives its loss on some patients. Opacus's own sampling,
        clipping and noise are not used. Arrays have the names of the wrapped module's trainable parameters.
        """

        def gradients(patients: Patients) -> Arrays:
            model.zero_grad(set_to_none=True)
            loss(patients).backward()
            trained = ((name, tensor) for name, tensor in model.named_parameters() if tensor.requires_grad)
            return {name.removeprefix("_module."): it.grad_sample.float().numpy(force=True) for name, it in trained}

        return PerPatient(count, gradients, batch)
