"""A strategy whose aggregate is weft's private mean."""

import json
import logging
from collections.abc import Callable, Iterable, Mapping
from typing import Any, cast

import numpy as np
from flwr.app import Array, ArrayRecord, ConfigRecord, Message, MetricRecord, RecordDict
from flwr.serverapp import Grid
from flwr.serverapp import strategy as flower
from numpy.typing import NDArray

from ..analyst import plan
from ..arrays import Arrays, packed
from ..commands import Document, File, Json, read
from ..errors import BadRequest, NoData
from ..home import Home
from ..sites import Site
from ..training import Collected, collect
from . import records
from .nodes import SiteNodes, WithoutNodes, content_of

_log = logging.getLogger("flwr")
# Flower's own default for a round.
_TIMEOUT_SECONDS = 3600
# Given only a mean, these would silently be plain averaging, or worse.
_NEEDING_EACH_UPDATE = (
    flower.Bulyan,
    flower.FedMedian,
    flower.FedTrimmedAvg,
    flower.FedXgbBagging,
    flower.FedXgbCyclic,
    flower.Krum,
    flower.MultiKrum,
    flower.QFedAvg,
)


class Private(flower.Strategy):
    """`strategy` picks the clients and steps the model. It gets one reply a round: the model plus the noisy mean update,
    or less the noisy mean gradient.

    For the rule `trust`, `reference` gives the server's own update of a model. For `centred_clipping` it is optional, and
    the default is the last mean.

    `sites` and `analyst` are as for `weft.connect`. Without `sites`, the compute pair must be nodes that run the mod.
    `receipts` has the pair's receipt of each round so far.
    """

    def __init__(
        self,
        strategy: flower.FedAvg,
        charter: Document,
        training: Document,
        sites: Mapping[str, Site] | None = None,
        reference: Callable[[ArrayRecord], Arrays] | None = None,
        *,
        analyst: Home | File | None = None,
    ) -> None:
        if not isinstance(strategy, flower.FedAvg) or isinstance(strategy, _NEEDING_EACH_UPDATE):
            raise BadRequest(f"{type(strategy).__name__} needs more than a mean; use one such as FedAvg or FedAdam")
        self.strategy = strategy
        self.receipts: list[Json] = []
        self._charter = read(charter)
        self._plan = plan(self._charter, training)
        if "training" not in self._plan:
            raise BadRequest("it is not a training")
        self._training: Json = self._plan["training"]
        self._rule = self._training.get("robust", {}).get("rule")
        if self._rule != "centred_clipping" and (reference is None) == (self._rule == "trust"):
            raise BadRequest("the rule `trust` needs a `reference`, and only it and `centred_clipping` take one")
        self._own_update = reference
        self._reference: bytes | None = None
        self._clip: float | None = None
        self._sites = sites
        self._analyst = analyst
        self._site_nodes: list[int] = []
        self._model = ArrayRecord()
        self._digest = ""

    def summary(self) -> None:
        price = {"unit": self._training["unit"], "epsilon": self._plan["epsilon"], "delta": self._plan["delta"]}
        _log.info("\t├──> weft, in all: %s", price)
        self.strategy.summary()

    def start(
        self, grid: Grid, initial_arrays: ArrayRecord, num_rounds: int | None = None, *more: Any, **options: Any
    ) -> flower.Result:
        """As Flower's, but for all of the training's rounds unless fewer are asked for."""
        cap = self._training["rounds"]
        return super().start(
            grid, initial_arrays, cap if num_rounds is None else min(num_rounds, cap), *more, **options
        )

    def configure_train(
        self, server_round: int, arrays: ArrayRecord, config: ConfigRecord, grid: Grid
    ) -> Iterable[Message]:
        self._check_model(arrays)
        self._model = arrays
        if self._sites is None:
            nodes = SiteNodes(grid, self._plan["sites"], _TIMEOUT_SECONDS)
            self._sites, self._site_nodes = nodes.sites(), list(nodes.ids.values())
        clients = cast(Grid, WithoutNodes(grid, self._site_nodes))
        messages = list(self.strategy.configure_train(server_round, arrays, config, clients))
        if messages:
            self._digest = records.digest(messages[0], self._training["unit"])
        asked = ConfigRecord({"training": json.dumps(self._training), "round": server_round - 1})
        if self._clip is not None:
            asked["clip"] = self._clip
        if self._own_update:
            self._reference = packed(self._own_update(arrays))
        for message in messages:
            message.content[records.ROUND] = asked
            if self._reference:
                message.content.update(records.pack(records.REFERENCE, self._reference))
        return messages

    def _check_model(self, arrays: ArrayRecord) -> None:
        for name, shape in self._training["arrays"].items():
            if name not in arrays or list(arrays[name].shape) != shape:
                raise BadRequest(f"the training has an array {name!r} of the shape {shape}, and the model doesn't")

    def aggregate_train(
        self, server_round: int, replies: Iterable[Message]
    ) -> tuple[ArrayRecord | None, MetricRecord | None]:
        """With too few good uploads the model stays as it is."""
        replies = list(replies)
        try:
            collected = self._collect(server_round - 1, replies)
        except NoData as cause:
            _log.warning("weft: %s", cause)
            return None, None
        self.receipts.append(collected.receipt)
        self._clip = collected.next_clip
        if self._rule == "centred_clipping":
            self._reference = packed(collected.mean)
        weight = MetricRecord({self.strategy.weighted_by_key: 1})
        content = RecordDict({self.strategy.arrayrecord_key: self._moved(collected.mean), "metrics": weight})
        arrays, _ = self.strategy.aggregate_train(server_round, [Message(content, reply_to=replies[0])])
        return arrays, MetricRecord({"accepted": len(collected.accepted), "rejected": len(collected.rejected)})

    def _collect(self, round: int, replies: list[Message]) -> Collected:
        for reply in filter(Message.has_error, replies):
            _log.warning("weft: node %s gave no upload: %r", reply.metadata.src_node_id, reply.error.reason)
        uploads = filter(None, (records.unpack(records.UPLOAD, content_of(reply)) for reply in replies))
        setting: Json = {"model": self._digest, "clip": self._clip, "reference": self._reference}
        collected = collect(
            self._charter, self._training, round, uploads, self._sites or {}, analyst=self._analyst, **setting
        )
        for client, reason in collected.reasons.items():
            _log.warning("weft: %s is rejected: %s", client, reason)
        return collected

    def _moved(self, mean: Mapping[str, NDArray[np.float32]]) -> ArrayRecord:
        """Arrays that the training leaves out are frozen."""
        step = np.subtract if self._training["unit"] == "patient" else np.add
        moved = {name: Array(np.asarray(step(self._model[name].numpy(), change))) for name, change in mean.items()}
        return ArrayRecord({name: moved.get(name, array) for name, array in self._model.items()})

    def configure_evaluate(
        self, server_round: int, arrays: ArrayRecord, config: ConfigRecord, grid: Grid
    ) -> Iterable[Message]:
        """A client's metrics would be its data without noise. Give `start` an `evaluate_fn` instead."""
        return []

    def aggregate_evaluate(self, server_round: int, replies: Iterable[Message]) -> MetricRecord | None:
        return None
