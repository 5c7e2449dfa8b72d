"""The mod, which lets nothing out of a client but its upload."""

import json
from functools import partial

from flwr.app import Context, Error, Message, RecordDict
from flwr.clientapp.typing import ClientAppCallable

from ..contribution import contribute
from ..errors import NotAllowed, WeftError
from ..home import Home
from . import records, updates

# Flower's code for an error of no particular kind.
_UNKNOWN_ERROR = 0


def mod(message: Message, context: Context, call_next: ClientAppCallable) -> Message:
    """Give it first among an app's mods. The node's config names its home as `weft-home`, unless that is the default."""
    folder = context.node_config.get("weft-home")
    home = Home(None if folder is None else str(folder))
    try:
        return Message(_answer(home, message, context, call_next), reply_to=message)
    except WeftError as refusal:
        return Message(Error(_UNKNOWN_ERROR, f"weft: {refusal}"), reply_to=message)


def _answer(home: Home, message: Message, context: Context, call_next: ClientAppCallable) -> RecordDict:
    content = message.content
    if records.ROUND in content.config_records:
        return records.pack(records.UPLOAD, _upload(home, message, context, call_next))
    if records.WHO in content:
        return records.pack(records.WHO, home.status()["name"].encode())
    if (request := records.unpack(records.STEP, content)) is not None:
        return records.pack(records.STEP, home.step(request, caller="flower"))
    raise NotAllowed("this node answers only the rounds of weft.flower.Private")


def _upload(home: Home, message: Message, context: Context, call_next: ClientAppCallable) -> bytes:
    asked = message.content.config_records[records.ROUND]
    training = json.loads(str(asked["training"]))
    reference = records.unpack(records.REFERENCE, message.content)
    message.content.pop(records.REFERENCE, None)
    # Read before the app runs, which may change the message.
    model = records.model_of(message.content)
    before = {name: model[name].numpy() for name in training["arrays"]}
    update = updates.gradients if training["unit"] == "patient" else updates.change
    return contribute(
        home,
        training,
        int(str(asked["round"])),
        partial(update, before, partial(call_next, message, context)),
        model=records.digest(message, training["unit"]),
        clip=float(str(asked["clip"])) if "clip" in asked else None,
        reference=reference,
    )
