"""What a profile for weft must be, on either server."""

import json
import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple

from rest import Refusal

METHOD_TYPES = ("aggregate", "assign")
# The R package's limit on a call.
MAX_CALL_BYTES = 640 * 1024
# Longer than what opal-log.xml keeps of a call.
SHORT_CALL_BYTES = 1024


class Method(NamedTuple):
    type: str
    name: str
    function: str

    def __str__(self) -> str:
        return f"the {self.type} method {self.name} ({self.function})"


WEFT_METHOD = Method("aggregate", "weft_step_ds", "weft::weft_step_ds")


@dataclass(frozen=True)
class Settings:
    home: str
    caller: str
    remove_methods: bool

    def options(self) -> dict[str, str]:
        """Each value is R code."""
        return {"weft.home": f"'{self.home}'", "weft.caller": f"'{self.caller}'"}

    def check_may_remove(self, others: list[str]) -> None:
        if others and not self.remove_methods:
            raise Refusal("not_allowed", f"the profile has {', '.join(others)}; give --remove-methods to remove them")


def other_methods(methods: list[Method]) -> list[str]:
    return [str(method) for method in methods if method != WEFT_METHOD]


def check_inventory(methods: list[Method]) -> None:
    if others := other_methods(methods):
        raise Refusal("not_allowed", f"the profile must have weft's method alone, but has {', '.join(others)}")
    if WEFT_METHOD not in methods:
        raise Refusal("not_allowed", f"the profile lacks {WEFT_METHOD}; is the package on its R server?")


def check_server_is_not_shared(other_profiles: list[str]) -> None:
    if other_profiles:
        names = ", ".join(other_profiles)
        raise Refusal("not_allowed", f"the R server also serves {names}, whose methods could read the home")


def probe(aggregate: Callable[[str], bytes], size: int) -> str:
    """Asks for a turn of a session that never began, in a call of `size` bytes. Returns the name that ends the call.

    Only a binary that has opened the home can say that it has no such session. That spends nothing.
    """
    session = f"probe-{secrets.token_hex(8)}"
    start = 'weft_step_ds("$7b$22turn$22:1,$22inbox$22:$5b$5d,'
    end = f'$22session$22:$22{session}$22$7d")'
    spaces = "$20" * ((size - len(start) - len(end)) // len("$20"))
    serialized = aggregate(start + spaces + end)
    try:
        # R serializes a string as a header, and then its bytes.
        error = json.loads(serialized[serialized.index(b'{"error"') :])["error"]
    except ValueError:
        raise Refusal("unreachable", "the method's answer is not one of weft's") from None
    if error["code"] != "unknown_session":
        raise Refusal(error["code"], f"the site answers: {error['message']}")
    return session


def check_longest_call(aggregate: Callable[[str], bytes]) -> None:
    try:
        probe(aggregate, MAX_CALL_BYTES)
    except Refusal as cause:
        raise Refusal("too_large", f"a call of 640 KiB fails, as under a proxy's limit on bodies: {cause}") from None


@contextmanager
def closing_on_failure(close: Callable[[], object]) -> Iterator[None]:
    """A profile that is not verified must not serve, also after an interrupt."""
    try:
        yield
    except BaseException as failure:
        try:
            close()
        except Refusal as cause:
            raise Refusal("unreachable", f"the profile may still be open ({cause}) after this: {failure}") from None
        raise
