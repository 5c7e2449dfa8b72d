"""What the strategy and the mod put in Flower's messages."""

import hashlib
from collections.abc import Mapping

from flwr.app import Array, ArrayRecord, Message, RecordDict

# Beside the strategy's own records: the training, as JSON, the round, and any clipping bound of its own.
ROUND = "weft.round"
# Beside that: the server's reference, if the round has one.
REFERENCE = "weft.reference"
# Alone: which site a node is, if any.
WHO = "weft.who"
# Alone: a request or a response of `weft step`.
STEP = "weft.step"
# Alone: a client's message.
UPLOAD = "weft.upload"


def pack(key: str, content: bytes) -> RecordDict:
    """As an array, which Flower sends in chunks. It is not NumPy's, so no node's bytes reach NumPy's reader."""
    return RecordDict({key: ArrayRecord({"bytes": Array("uint8", (len(content),), "weft.bytes", content)})})


def unpack(key: str, records: RecordDict) -> bytes | None:
    try:
        return records.array_records[key]["bytes"].data
    except KeyError:
        return None


def model_of(records: RecordDict) -> ArrayRecord:
    found = list(records.array_records.values())
    if len(found) != 1:
        raise ValueError(f"a message must have one ArrayRecord, not {len(found)}")
    return found[0]


def digest(message: Message, unit: str) -> str:
    """Of its model. Without noise it covers the rest too, or the server could tell all clients but one to do nothing."""
    content = message.content
    model = model_of(content)
    parts = [part for name in sorted(model) for part in (name.encode(), model[name].data)]
    if unit == "none":
        others: list[tuple[str, Mapping[str, object]]] = [
            *content.config_records.items(),
            *content.metric_records.items(),
        ]
        settings = sorted((name, sorted(record.items())) for name, record in others if name != ROUND)
        parts.append(repr((message.metadata.message_type, settings)).encode())
    return hashlib.sha256(b"".join(hashlib.sha256(part).digest() for part in parts)).hexdigest()
