"""A verified release, and its estimates as tidy DataFrames."""

import warnings
from collections.abc import Iterable, Mapping
from typing import Literal, overload

import pandas as pd

from .commands import Document, File, Json, absolute, call, parsed, read
from .errors import BadRequest
from .fit import Fit
from .visible import visible

Text = Literal["text", "csv", "html"]
Option = str | float | Iterable[float] | None
_OPTIONS = ("exposure", "outcome", "standard", "reference_risks", "quantiles", "ridge", "lasso")
_NUMBERS = ("estimate", "low", "high", "se", "noise_se", "p")


class Release:
    """Made from the bytes of a charter and a release, and only if every site of its study signed it."""

    def __init__(self, charter: bytes, release: bytes) -> None:
        call("verify", charter, release)
        self._hold(charter, release)

    @classmethod
    def _verified(cls, charter: bytes, release: bytes) -> "Release":
        """For one that the binary has just verified."""
        made = cls.__new__(cls)
        made._hold(charter, release)
        return made

    def _hold(self, charter: bytes, release: bytes) -> None:
        self.charter = charter
        self.json = release
        self._reports: dict[tuple[object, ...], str] = {}

    @property
    def content(self) -> Json:
        """What the sites signed."""
        content: Json = parsed(self.json)["content"]
        return content

    @property
    def overlaps(self) -> pd.DataFrame:
        """How many patients each two sites had in common. A release of format 1 has no rows."""
        return overlap_frame(self.report()["overlaps"])

    def save(self, file: File) -> None:
        """Replaces only an empty file or a release, and writes nothing in a home."""
        call("save", absolute(file), stdin=self.json)

    @overload
    def report(self, format: Literal["json"] = "json", **options: Option) -> Json: ...
    @overload
    def report(self, format: Text, **options: Option) -> str: ...
    def report(self, format: str = "json", **options: Option) -> Json | str:
        """The options are those of `weft report`, such as `quantiles=[0.1, 0.9]` or `ridge=0.5`."""
        text = self._text(format, options)
        return parsed(text) if format == "json" else text

    def _text(self, format: str, options: Mapping[str, Option]) -> str:
        if unknown := sorted(set(options) - set(_OPTIONS)):
            raise BadRequest(f"a report has no option {unknown[0]!r}; it has {', '.join(_OPTIONS)}")
        words = {name: _word(value) for name, value in options.items() if value is not None}
        key = (format, *sorted(words.items()))
        if key not in self._reports:
            self._reports[key] = call("report", self.charter, self.json, stdin=b"", format=format, **words)
        return self._reports[key]

    def frame(self, **options: Option) -> pd.DataFrame:
        """One row for each estimate of the whole study."""
        results = enumerate(self.report("json", **options)["results"])
        return _tidy([{"statistic": at, "type": one["type"], **row} for at, one in results for row in one["rows"]])

    def frames(self, **options: Option) -> list[pd.DataFrame]:
        """One frame for each statistic. The labels of a table's or a histogram's cells are named after its columns."""
        return [_statistic(result) for result in self.report("json", **options)["results"]]

    def fit(self, statistic: int | None = None) -> Fit:
        """The regression at that place in the study, from 0. With only one regression, it needn't be given."""
        statistics = self.content["study"]["statistics"]
        places = [at for at, one in enumerate(statistics) if one["type"] == "regression"]
        if statistic is None and len(places) == 1:
            statistic = places[0]
        if statistic is None or statistic not in places:
            raise BadRequest(f"`statistic` must be one of {places}" if places else "the release has no regression")
        fit = Fit(self.charter, self.json, statistic, self.report()["results"][statistic])
        if fit.note:
            warnings.warn(f"there is no fit: {fit.note}", stacklevel=2)
        elif len(notes := fit.summary()["note"].dropna()):
            warnings.warn(visible(f"there is no estimate of {', '.join(notes.index)}: {notes.iloc[0]}"), stacklevel=2)
        return fit

    def __str__(self) -> str:
        return self.report("text")


def overlap_frame(overlaps: list[Json]) -> pd.DataFrame:
    """A suppressed estimate is NaN."""
    rows = [(*one["sites"], one["estimate"], one["low"], one["high"]) for one in overlaps]
    frame = pd.DataFrame(rows, columns=["site_1", "site_2", "estimate", "low", "high"])
    return frame.astype({"estimate": float, "low": float, "high": float})


def _word(option: Option) -> str:
    return ",".join(map(str, option)) if isinstance(option, Iterable) and not isinstance(option, str) else str(option)


def _statistic(result: Json) -> pd.DataFrame:
    """Only in a cell is each place of `of` one column's level. A quantile's or a ratio's labels stay as they are."""
    rows, columns = result["rows"], result["columns"]
    taken = any(name.startswith("of_") or any(name in row for row in rows) for name in columns)
    if result["type"] not in ("table", "histogram") or taken:
        return _tidy(rows)
    cells = ("n", "proportion")
    frame = _tidy([row | {"of": []} if row["term"] in cells else row for row in rows])
    for at, name in enumerate(columns):
        frame.insert(1 + at, name, [row["of"][at] if row["term"] in cells else None for row in rows])
    return frame


def _tidy(rows: list[Json]) -> pd.DataFrame:
    """Spreads `of` over columns, and keeps whatever else the rows hold."""
    frame = pd.DataFrame(rows)
    frame = frame.astype({name: float for name in _NUMBERS if name in frame})
    if "of" in frame:
        first, labels = list(frame.columns).index("of"), frame.pop("of").tolist()
        for at in range(max(map(len, labels))):
            frame.insert(first + at, f"of_{at + 1}", [of[at] if at < len(of) else None for of in labels])
    return frame


def verify(charter: Document, release: Document) -> Release:
    """Raises unless every site of the release's study signed it."""
    return Release(read(charter), read(release))


@overload
def report(charter: Document, release: Document, format: Literal["json"] = "json", **options: Option) -> Json: ...
@overload
def report(charter: Document, release: Document, format: Text, **options: Option) -> str: ...
def report(
    charter: Document, release: Document, format: Literal["json"] | Text = "json", **options: Option
) -> Json | str:
    return verify(charter, release).report(format, **options)
