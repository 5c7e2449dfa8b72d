"""A client's side of one round of a training, for any framework."""

import subprocess
from collections.abc import Callable, Iterable
from contextlib import closing, suppress

import numpy as np

from .arrays import Arrays, as_floats, chunks, packed
from .commands import CommandLine, Document, File, Json, located, parsed
from .errors import BadRequest
from .feeding import Chunk
from .gradients import PerPatient
from .home import Home

Update = Arrays | PerPatient


def contribute(
    home: Home | File,
    training: Document,
    round: int,
    update: Update | Callable[[], Update],
    *,
    model: str | None = None,
    clip: float | None = None,
    reference: Arrays | bytes | None = None,
) -> bytes:
    """A client's one message of the round. If `update` is a function, it is called only once the client has joined.

    `model`, `clip` and `reference` come from the server, and are those that it gives to `collect`.
    """
    path = (home if isinstance(home, Home) else Home(home)).path
    options = {"home": path, "round": round, "model": model, "clip": clip, "reference": packed(reference)}
    with closing(CommandLine("contribute", located(training), **options)) as line, closing(_Client(line)) as client:
        unit = client.hear()["unit"]
        given = update() if callable(update) else update
        if unit == "patient":
            _send_gradients(client, given if isinstance(given, PerPatient) else _rows_of(given))
        elif isinstance(given, PerPatient):
            raise BadRequest(f"the unit `{unit}` takes a whole update, not each patient's gradient")
        else:
            client.say(chunks(given))
        return client.upload()


def _rows_of(arrays: Arrays) -> PerPatient:
    floats = as_floats(arrays)
    counts = {array.shape[:1] for array in floats.values()}
    if len(counts) != 1 or () in counts:
        raise BadRequest("for the unit `patient`, the first dimension of every array runs over the patients")
    return PerPatient(counts.pop()[0], lambda patients: {name: array[patients] for name, array in floats.items()})


def _send_gradients(client: "_Client", given: PerPatient) -> None:
    client.say([b"%d\n" % given.count])
    patients = np.array(client.hear()["patients"], np.intp)
    for start in range(0, len(patients), given.batch):
        batch = patients[start : start + given.batch]
        arrays = given.gradients(batch)
        said = chunks(arrays)
        # With a row too many, the next patient's place would go to one of these.
        if any(np.shape(array)[:1] != batch.shape for array in arrays.values()):
            raise BadRequest(f"for {len(batch)} patients, the first dimension of every gradient must be {len(batch)}")
        client.say(said)


class _Client:
    """A running `weft contribute`. It speaks only when it has read all that was said, so no pipe can fill."""

    def __init__(self, line: CommandLine) -> None:
        pipe = subprocess.PIPE
        self._line = line
        self._process = subprocess.Popen(line.words, stdin=pipe, stdout=pipe, stderr=pipe)
        assert self._process.stdin and self._process.stdout and self._process.stderr
        self._stdin, self._stdout, self._stderr = self._process.stdin, self._process.stdout, self._process.stderr

    def hear(self) -> Json:
        return parsed(self._stdout.readline() or self.upload())

    def say(self, said: Iterable[Chunk]) -> None:
        try:
            self._stdin.writelines(said)
            self._stdin.flush()
        except OSError:
            # It has refused, and that raises its reason.
            self.upload()
            raise

    def upload(self) -> bytes:
        with suppress(OSError):
            self._stdin.close()
        upload, said = self._stdout.read(), self._stderr.read()
        if self._process.wait() != 0:
            raise self._line.failure(self._process.returncode, said)
        return upload

    def close(self) -> None:
        self._process.kill()
        self._process.wait()
        for pipe in (self._stdin, self._stdout, self._stderr):
            with suppress(OSError):
                pipe.close()
