"""The analyst's commands."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from .commands import Document, File, Json, absolute, located, parsed, read
from .errors import BadRequest
from .fit import Fit
from .formula import model
from .frames import overlap_frame
from .home import Home
from .patients import Patients
from .rehearsal import Rehearsal, rehearse
from .relaying import analyst_home, run_relay
from .release import Release
from .sites import Site


def plan(
    charter: Document | bytes,
    job: Document,
    *,
    max_bytes: int | None = None,
    error: Mapping[str, float] | None = None,
    home: Home | None = None,
    **assumed: Any,
) -> Json:
    """The noise, budget, bytes, rounds and `relay_seconds` of a study or a program, or a training's price and noise.

    It needs no data, and no site but a `home` that describes a program's kept inputs. It takes `patients`, and the
    `data` or the assumptions that `rehearse` does.
    """
    return _plan(located(charter), job, error, Patients(**assumed), max_bytes=max_bytes, home=home and home.path)


def _plan(
    charter: File | bytes, job: Document, error: Mapping[str, float] | None, patients: Patients, **options: object
) -> Json:
    if error is not None and not (isinstance(error, Mapping) and len(error) == 1):
        raise BadRequest('`error` is one term and its margin, as in {"n": 10}')
    wanted = "".join(f"{term}={size}" for term, size in error.items()) if error else None
    return parsed(patients.call("plan", charter, job, error=wanted, format="json", **options))


def _listed(sites: Sequence[str] | None) -> str | None:
    return sites if sites is None or isinstance(sites, str) else ",".join(map(str, sites))


class Consortium:
    """A charter and the way to its sites. No site is contacted until needed, and none stays open after."""

    def __init__(
        self,
        charter: Document,
        sites: Mapping[str, Site],
        *,
        max_bytes: int | None = None,
        analyst: Home | File | None = None,
    ) -> None:
        self.charter = read(charter)
        self.sites = dict(sites)
        self.max_bytes = max_bytes
        self.analyst = analyst_home(analyst)

    def plan(self, study: Document, *, error: Mapping[str, float] | None = None, **assumed: Any) -> Json:
        return _plan(self.charter, study, error, Patients(**assumed), max_bytes=self.max_bytes)

    def rehearse(self, study: Document, data: pd.DataFrame | File | None = None, **options: Any) -> Rehearsal:
        """As `weft.rehearse`. It contacts no site."""
        return rehearse(self.charter, study, data, **options)

    def doctor(self) -> Json:
        """Checks the connection to each site, for free. Returns `healthy`, and `findings` that say what to mend."""
        return parsed(run_relay("doctor", self.sites, self.charter, progress=False))

    def link(self, *, sites: Sequence[str] | None = None, progress: bool = True) -> pd.DataFrame:
        """Links the named sites, or all, unless they are linked already. Returns how many patients each two share."""
        linked = run_relay("link", self.sites, self.charter, progress=progress, sites=_listed(sites), **self._options())
        return overlap_frame(parsed(linked)["overlaps"])

    def allowance(self, *, sites: Sequence[str] | None = None) -> pd.DataFrame:
        """What the analyst has spent at each of the named sites, or all, and what is left. Asking is free."""
        told = run_relay("allowance", self.sites, self.charter, progress=False, sites=_listed(sites), **self._options())
        frame = pd.DataFrame(parsed(told)["sites"])
        return frame.astype(dict.fromkeys(frame.columns.drop(["site", "analyst"]), float))

    def _options(self) -> Json:
        return {"max_bytes": self.max_bytes, "analyst": self.analyst}

    def run(self, study: Document, *, out: File | None = None, progress: bool = True) -> Release:
        """Relays the study, and returns its release once that is verified and answers what was asked.

        After an outage or an interrupt, the same call goes on where it stopped.
        """
        file = None if out is None else absolute(out)
        release = run_relay(
            "study", self.sites, self.charter, located(study), progress=progress, out=file, **self._options()
        )
        return Release._verified(self.charter, release)

    def glm(
        self,
        formula: str,
        family: str | None = None,
        *,
        out: File | None = None,
        progress: bool = True,
        **options: Any,
    ) -> Fit:
        """Runs the study that `model` makes of the formula, the family and the other options."""
        return self.run(model(formula, family, **options), out=out, progress=progress).fit()

    def coxph(self, formula: str, **options: Any) -> Fit:
        """`glm` with the family `cox`, as in `"Surv(days, died) ~ age + strata(sex)"`."""
        return self.glm(formula, "cox", **options)


def connect(
    charter: Document, sites: Mapping[str, Site], *, max_bytes: int | None = None, analyst: Home | File | None = None
) -> Consortium:
    """A site is a `Home` or a `Path`, a shell command, a list of arguments, or a callable from request to response.

    If the charter has analysts, the key in the home `analyst` signs. The default is `$WEFT_ANALYST`, else the default home.
    """
    return Consortium(charter, sites, max_bytes=max_bytes, analyst=analyst)
