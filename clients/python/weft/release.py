"""A verified release, and its estimates as tidy DataFrames."""

from typing import Literal, overload

import pandas as pd

from .commands import Document, File, Json, absolute, call, parsed, read

Text = Literal["text", "csv", "html"]
_NUMBERS = ("estimate", "low", "high", "se", "p")


class Release:
    """Made from the bytes of a charter and a release, and only if every site of that charter signed it."""

    def __init__(self, charter: bytes, release: bytes) -> None:
        call("verify", charter, release)
        self.charter, self.json = charter, release
        self._reports: dict[str, str] = {}

    @property
    def content(self) -> Json:
        """What the sites signed."""
        content: Json = parsed(self.json)["content"]
        return content

    def save(self, file: File) -> None:
        absolute(file).write_bytes(self.json)

    @overload
    def report(self, format: Literal["json"] = "json") -> Json: ...
    @overload
    def report(self, format: Text) -> str: ...
    def report(self, format: str = "json") -> Json | str:
        if format not in self._reports:
            self._reports[format] = call("report", self.charter, self.json, format=format)
        return parsed(self._reports[format]) if format == "json" else self._reports[format]

    def frame(self) -> pd.DataFrame:
        """One row for each estimate of the whole study."""
        results = enumerate(self.report()["results"])
        return _tidy([{"statistic": at, "type": one["type"], **row} for at, one in results for row in one["rows"]], [])

    def frames(self) -> list[pd.DataFrame]:
        """One frame for each statistic. A table's or a histogram's labels are named after its columns."""
        results = self.report()["results"]
        return [_tidy(one["rows"], one["columns"] if one["type"] in ("table", "histogram") else []) for one in results]

    def __str__(self) -> str:
        return self.report("text")


def _tidy(rows: list[Json], names: list[str]) -> pd.DataFrame:
    """Spreads `of` over columns, and keeps whatever else the rows hold."""
    frame = pd.DataFrame(rows)
    frame = frame.astype({name: float for name in _NUMBERS if name in frame})
    if "of" in frame:
        first, labels = list(frame.columns).index("of"), frame.pop("of").tolist()
        for at in range(max(map(len, labels))):
            name = names[at] if at < len(names) and names[at] not in frame else f"of_{at + 1}"
            frame.insert(first + at, name, [of[at] if at < len(of) else None for of in labels])
    return frame


def verify(charter: Document, release: Document) -> Release:
    """Raises unless every site of the charter signed the release."""
    return Release(read(charter), read(release))


@overload
def report(charter: Document, release: Document, format: Literal["json"] = "json") -> Json: ...
@overload
def report(charter: Document, release: Document, format: Text) -> str: ...
def report(charter: Document, release: Document, format: Literal["json"] | Text = "json") -> Json | str:
    return verify(charter, release).report(format)
