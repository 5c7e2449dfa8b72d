"""Private studies across sites that may not pool their data. The work is done by the `weft` binary."""

from importlib import import_module
from types import ModuleType

from .analyst import Consortium, connect, plan
from .binary import binary_path, capabilities
from .contribution import contribute
from .errors import (
    BadEnvelope,
    BadRequest,
    BinaryRefused,
    BoundExceeded,
    BudgetExhausted,
    Busy,
    CharterMismatch,
    CorruptState,
    JobMismatch,
    NoData,
    NoFit,
    NoResponse,
    NotAllowed,
    PeerNotRecognized,
    Stalled,
    TooLarge,
    TurnConflict,
    UnknownSession,
    Unreachable,
    WeftError,
)
from .fit import Fit
from .formula import model
from .gradients import PerPatient
from .home import Home, audit, replay
from .integers import from_fixed, to_fixed
from .kernel import Outputs, Slots, Triples, compute, psi, psi_slots, triples
from .loaded import Loaded
from .party import Party, relay
from .rehearsal import Rehearsal, made_up_data, rehearse
from .release import Release, report, verify
from .sites import Site
from .training import Collected, collect
from .vocabulary import concepts

__all__ = [
    "BadEnvelope",
    "BadRequest",
    "BinaryRefused",
    "BoundExceeded",
    "BudgetExhausted",
    "Busy",
    "CharterMismatch",
    "Collected",
    "Consortium",
    "CorruptState",
    "Fit",
    "Home",
    "JobMismatch",
    "Loaded",
    "NoData",
    "NoFit",
    "NoResponse",
    "NotAllowed",
    "Outputs",
    "Party",
    "PeerNotRecognized",
    "PerPatient",
    "Rehearsal",
    "Release",
    "Site",
    "Slots",
    "Stalled",
    "TooLarge",
    "Triples",
    "TurnConflict",
    "UnknownSession",
    "Unreachable",
    "WeftError",
    "audit",
    "binary_path",
    "capabilities",
    "collect",
    "compute",
    "concepts",
    "connect",
    "contribute",
    "from_fixed",
    "made_up_data",
    "model",
    "plan",
    "psi",
    "psi_slots",
    "rehearse",
    "relay",
    "replay",
    "report",
    "to_fixed",
    "triples",
    "verify",
]


def __getattr__(name: str) -> ModuleType:
    """`weft.flower` is imported when it is first used, since Flower is an extra."""
    if name != "flower":
        raise AttributeError(f"module 'weft' has no attribute {name!r}")
    return import_module(".flower", __name__)
