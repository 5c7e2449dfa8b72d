"""What an app's reply stands for. Whatever fails is zeros: an error would tell the server which model breaks on the data."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from typing import Any

import numpy as np
from flwr.app import Message, RecordDict
from numpy.typing import NDArray

from ..arrays import as_floats
from ..errors import BadRequest, NotAllowed
from ..gradients import Patients, PerPatient
from . import records

Model = dict[str, NDArray[Any]]

_log = logging.getLogger("weft")
# What the app that is running has given to `reply`. It is never part of a message.
_given: ContextVar[list[PerPatient]] = ContextVar("given")


def reply(message: Message, gradients: PerPatient) -> Message:
    """What an app's `train` returns under the unit `patient`: each patient's gradient at the model in `message`.

    Only `gradients` may run the model on patients. A failure before this call takes all of them out at once.
    """
    if (given := _given.get(None)) is None:
        raise NotAllowed("`reply` needs weft.flower.mod, and a training whose unit is `patient`")
    if not isinstance(gradients, PerPatient):
        raise BadRequest("`reply` takes a weft.PerPatient")
    given.append(gradients)
    return Message(RecordDict(), reply_to=message)


@contextmanager
def _only_logged(outcome: str) -> Iterator[None]:
    try:
        with np.errstate(all="ignore"):
            yield
    except KeyboardInterrupt:
        raise
    except BaseException:  # noqa: BLE001
        _log.exception(outcome)


def change(before: Model, app: Callable[[], Message]) -> Model:
    with _only_logged("The app gave no model like the one that it got, so this round's update is zero"):
        after = records.model_of(app().content)
        return {name: _difference(array, after[name].numpy()) for name, array in before.items()}
    return {name: np.zeros(array.shape, np.float32) for name, array in before.items()}


def _difference(before: NDArray[Any], after: NDArray[Any]) -> NDArray[np.float32]:
    if after.shape != before.shape:
        raise ValueError(f"an array of the shape {before.shape} came back as {after.shape}")
    common = np.result_type(before, after, np.float32)
    return np.asarray(np.subtract(after, before, dtype=common)).astype(np.float32, casting="same_kind", copy=False)


def gradients(model: Model, app: Callable[[], Message]) -> PerPatient:
    given: list[PerPatient] = []
    token = _given.set(given)
    try:
        with _only_logged("The app gave no gradients to weft.flower.reply, so this round's are zero"):
            app()
            [once] = given
            return PerPatient(once.count, partial(_each_alone, model, once), once.batch)
        return PerPatient(0, lambda _: {})
    finally:
        _given.reset(token)


def _each_alone(model: Model, given: PerPatient, patients: Patients) -> Model:
    """A patient on whom the app fails must not take the others' gradients out, or they would count for many."""
    shapes = {name: (len(patients), *array.shape) for name, array in model.items()}
    with _only_logged("The app gave no gradient for a patient, so that one is zero"):
        arrays = given.gradients(patients)
        floats = as_floats({name: arrays[name] for name in model})
        if (found := {name: array.shape for name, array in floats.items()}) != shapes:
            raise ValueError(f"the gradients have the shapes {found}, not {shapes}")
        return floats
    if len(patients) == 1:
        return {name: np.zeros(shape, np.float32) for name, shape in shapes.items()}
    halves = [_each_alone(model, given, half) for half in np.array_split(patients, 2)]
    return {name: np.concatenate([half[name] for half in halves]) for name in model}
