"""The custodian's commands."""

from collections.abc import Mapping, Sequence
from typing import Literal

from .commands import Document, File, Json, absolute, call, located, parsed
from .errors import BadRequest
from .loaded import Loaded
from .loading import Dates, Id, Recode, Values, listed, load
from .release import Release
from .sources.stream import Source


class Home:
    """A site's folder on this machine. The default is the binary's: `$WEFT_HOME`, else the platform's data folder."""

    def __init__(self, path: File | None = None) -> None:
        self.path = None if path is None else absolute(path)

    def __repr__(self) -> str:
        return f"Home({str(self.path)!r})" if self.path else "Home()"

    def init(self, name: str, key_command: str | None = None) -> str:
        """Makes the home if there is none, and returns its public key. With `key_command` it is sealed."""
        return call("init", home=self.path, name=name, key_command=key_command).strip()

    def adopt(self, charter: Document) -> str:
        """Returns what changed, in words."""
        return call("adopt", located(charter), home=self.path)

    def load(
        self,
        data: object,
        id: Id = (),
        *,
        table: str | None = None,
        query: str | None = None,
        schema: str | None = None,
        omop: bool = False,
        rename: Mapping[str, str] | None = None,
        recode: Recode | None = None,
        missing_id: Values = (),
        real_id: Values = (),
        dry_run: bool = False,
        encoding: str | None = None,
        decimal: Literal["point", "comma"] | None = None,
        dates: Dates | None = None,
    ) -> Loaded:
        """Freezes the data as the snapshot, and returns the counts of what was merged, clipped and missing.

        `data` is a path, a DataFrame, what pyreadstat returns, a dict of tables, or a database connection.
        If the charter has `id_parts`, `id` is needed only to map a part to a column of another name.
        """
        return load(
            self.path,
            Source(data, table, query, schema, encoding, decimal),
            id,
            omop=omop,
            rename=rename,
            recode=recode,
            missing_id=listed(missing_id, "missing_id"),
            real_id=listed(real_id, "real_id"),
            dry_run=dry_run,
            dates=dates,
        )

    def extract(self, file: File, columns: str | Sequence[str] = ()) -> None:
        """Writes the snapshot to a new file for the site's own use, with a keyed hash in place of each id."""
        call("extract", absolute(file), home=self.path, columns=listed(columns, "columns"))

    def status(self) -> Json:
        return parsed(call("status", home=self.path, format="json"))

    def doctor(self) -> Json:
        """Checks the home, and changes nothing. Returns `healthy`, and `findings` that say what to mend."""
        return parsed(call("doctor", home=self.path, format="json"))

    def approve(
        self,
        study: Document | None = None,
        *,
        link: bool = False,
        pending: str | None = None,
        dry_run: bool = False,
        revoke: bool = False,
    ) -> str:
        """Approves a study, one that `status` lists as `pending`, or linking. Returns it in plain words.

        It doesn't ask first: read it with `dry_run`.
        """
        if [study is not None, link, pending is not None].count(True) != 1:
            raise BadRequest("give either a study, `link=True` or the id of a `pending` one")
        studies = [] if study is None else [located(study)]
        return call("approve", *studies, home=self.path, link=link, pending=pending, dry_run=dry_run, revoke=revoke)

    def policy(self, approval: Literal["required", "none"]) -> None:
        call("policy", home=self.path, approval=approval)

    def pause(self) -> None:
        call("pause", home=self.path)

    def resume(self) -> None:
        call("resume", home=self.path)

    def cancel(self) -> None:
        """Erases all sessions."""
        call("cancel", home=self.path)

    def kept(self) -> list[Json]:
        """What is public about each vector that a program has kept here, oldest first."""
        vectors: list[Json] = parsed(call("kept", home=self.path, format="json"))["vectors"]
        return [vector | {"low": int(vector["low"]), "high": int(vector["high"])} for vector in vectors]

    def forget(self, *names: str, all: bool = False) -> None:
        """Erases kept vectors at this site: those named, or all."""
        if all == bool(names) or any(not isinstance(name, str) or "\0" in name for name in names):
            raise BadRequest("give either names, each as a string, or `all=True`")
        call("forget", *names, home=self.path, all=all)

    def log(self) -> Json:
        """The signed log, as `audit` takes it."""
        return parsed(call("log", home=self.path, format="json"))

    def export(self, id: str) -> Release:
        """A stored release, verified against the charter that it was made under."""
        charter = call("export", id, home=self.path, charter=True)
        return Release(charter.encode(), call("export", id, home=self.path).encode())

    def backup(self, file: File, recipients: str | Sequence[str] = ()) -> None:
        """The file holds the secret key and the patients' data. It is encrypted only if there are `recipients`,
        which are public keys of age."""
        call("backup", absolute(file), home=self.path, recipient=listed(recipients, "recipients"))

    def restore(self, file: File, identity: File | None = None, key_command: str | None = None) -> None:
        """Makes this home from a backup. It starts paused. `identity` is the file of a recipient's secret key, and
        `key_command` prints that of a sealed home."""
        call("restore", absolute(file), home=self.path, identity=_absolute_if_any(identity), key_command=key_command)

    def rotate(self) -> str:
        """Replaces the site's key, and returns the new one. Take a new backup afterwards."""
        return call("rotate", home=self.path).strip()

    def seal(self, command: str | None = None, *, remove: bool = False) -> None:
        """Encrypts the home under the secret key of age that a command of the shell prints, or removes that seal."""
        call("seal", home=self.path, set=command, remove=remove)

    def disclose(self, folder: File, recipients: str | Sequence[str] = ()) -> None:
        """Writes what an auditor needs to `replay` this site. The opening holds the patients' data, and is encrypted
        only if there are `recipients`."""
        call("disclose", absolute(folder), home=self.path, recipient=listed(recipients, "recipients"))

    def anchor(
        self, command: str | None = None, *, catch_up: bool = False, remove: bool = False, lost: bool = False
    ) -> str:
        """Sets the command that keeps a record outside the home, catches up with that record, or removes the anchor.

        Returns what it did, in words.
        """
        return call("anchor", home=self.path, set=command, catch_up=catch_up, remove=remove, lost=lost)

    def step(self, request: bytes, caller: str | None = None) -> bytes:
        """Answers one request of a study. This is the only method that is safe to expose to an analyst."""
        return call("step", stdin=request, home=self.path, caller=caller).encode()


def audit(charter: Document, log: Document) -> str:
    """Returns the log in words if it is whole and signed by its site."""
    return call("audit", located(charter), located(log))


def replay(charter: Document, folder: File, identity: File | None = None) -> Json:
    """The `conduct` of each site that has an opening in the folder, by its name. One that deviated is no error."""
    printed = call("replay", located(charter), absolute(folder), identity=_absolute_if_any(identity), format="json")
    sites: Json = parsed(printed)["sites"]
    return sites


def _absolute_if_any(file: File | None) -> File | None:
    return None if file is None else absolute(file)
