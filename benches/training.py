"""A round of weft's private mean beside Flower's SecAgg+, on one grid in memory. It needs .ci/flower.txt.

Usage: PYTHONPATH=clients/python python benches/training.py BINARY CLIENTS PARAMETERS
"""

import copy
import logging
import os
import resource
import sys
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path
from types import SimpleNamespace
from typing import Any, cast

os.environ |= {"FLWR_TELEMETRY_ENABLED": "0", "FLWR_DISABLE_UPDATE_CHECK": "1", "OPENBLAS_NUM_THREADS": "1"}

import numpy as np
import weft
from bench import use_binary
from flwr.app import Array, ArrayRecord, ConfigRecord, Context, Message, RecordDict
from flwr.client import NumPyClient
from flwr.client.mod import secaggplus_mod
from flwr.clientapp import ClientApp
from flwr.common import ndarrays_to_parameters
from flwr.server import LegacyContext, ServerConfig
from flwr.server import strategy as legacy
from flwr.server.workflow import DefaultWorkflow, SecAggPlusWorkflow
from flwr.serverapp import Grid
from flwr.serverapp.strategy import FedAvg
from flwr.supercore.task_identity import TaskIdentity
from numpy.typing import NDArray
from weft.flower import Private, mod

# Each client of SecAgg+ shares masks with at most so many. More would cost it more.
MAX_SHARES = 11
# The figures are medians. A first round also pays for the memory that the machine has yet to map.
ROUNDS = 5

RunRound = Callable[[Grid, int], NDArray[Any]]


def cpu() -> float:
    """Of this process, and of its children that have ended."""
    usages = map(resource.getrusage, [resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN])
    return sum(usage.ru_utime + usage.ru_stime for usage in usages)


class MeteredGrid:
    def __init__(self, app: ClientApp, configs: list[dict[str, Any]]) -> None:
        self.run = SimpleNamespace(run_id=1)
        self.app = app
        self.contexts = {node: Context(1, node, config, RecordDict(), {}) for node, config in enumerate(configs, 10)}
        self.trips = 0
        self.uploaded = 0
        self.clients_cpu = 0.0

    def get_node_ids(self) -> list[int]:
        return list(self.contexts)

    def send_and_receive(self, messages: Iterable[Message], timeout: float | None = None) -> list[Message]:
        replies = [self._deliver(copy.deepcopy(message)) for message in messages]
        self.trips += bool(replies)
        return replies

    def _deliver(self, message: Message) -> Message:
        start = cpu()
        reply = self.app(message, self.contexts[message.metadata.dst_node_id])
        self.clients_cpu += cpu() - start
        records: list[Any] = list(reply.content.values())
        self.uploaded += sum(record.count_bytes() for record in records)
        return reply

    def measure(self, run_round: RunRound, update: NDArray[Any], margin: float) -> list[float]:
        clients, figures = len(self.contexts), []
        for round in range(1, ROUNDS + 1):
            self.trips, self.uploaded, self.clients_cpu = 0, 0, 0.0
            start = cpu()
            mean = run_round(cast(Grid, self), round)
            total = cpu() - start
            if abs(mean.mean() - update.mean()) > margin:
                sys.exit("the mean is wrong")
            figures.append([self.uploaded / clients / update.size, self.clients_cpu / clients, total, self.trips])
        return list(np.median(figures, axis=0))


def with_secagg(clients: int, update: NDArray[np.float32]) -> list[float]:
    class Client(NumPyClient):
        def fit(self, parameters: list[NDArray[Any]], config: Any) -> tuple[list[NDArray[Any]], int, dict[str, Any]]:
            return [parameters[0] + update], 1000, {}

    def run_round(grid: Grid, round: int) -> NDArray[Any]:
        start = ndarrays_to_parameters([np.zeros_like(update)])
        strategy = legacy.FedAvg(fraction_evaluate=0, min_available_clients=clients, initial_parameters=start)
        context = LegacyContext(Context(1, 1, {}, RecordDict(), {}), ServerConfig(num_rounds=1), strategy)
        shares = min(clients, MAX_SHARES)
        DefaultWorkflow(SecAggPlusWorkflow(shares, shares // 2 + 1))(grid, context)
        return context.state.array_records["parameters"].to_numpy_ndarrays()[0]

    app = ClientApp(lambda context: Client().to_client(), mods=[secaggplus_mod])
    return MeteredGrid(app, [{}] * clients).measure(run_round, update, 1e-5)


def with_weft(clients: int, update: NDArray[np.float32], folder: Path) -> list[float]:
    names = [f"c{at}" for at in range(clients)]
    homes = {name: weft.Home(folder / name) for name in ["a", "b", *names]}
    keys = {name: home.init(name) for name, home in homes.items()}
    charter = {
        "name": "bench",
        "sites": {name: {"key": keys[name], "capacity": 1} for name in "ab"},
        "clients": {name: {"key": keys[name]} for name in names},
        "privacy": {"epsilon": 4, "delta": 1e-6, "total_epsilon": 10, "total_delta": 2e-5},
    }
    for home in homes.values():
        home.adopt(charter)
    arrays = {"w": [update.size]}
    training = {"name": "bench", "unit": "client", "rounds": 100, "clip": 1, "min_clients": clients, "arrays": arrays}
    strategy = Private(FedAvg(), charter, training, {name: homes[name] for name in "ab"})
    app = ClientApp(mods=[mod])

    @app.train()
    def train(message: Message, context: Context) -> Message:
        trained = Array(message.content.array_records["arrays"]["w"].numpy() + update)
        return Message(RecordDict({"arrays": ArrayRecord({"w": trained})}), reply_to=message)

    def run_round(grid: Grid, round: int) -> NDArray[Any]:
        messages = strategy.configure_train(
            round, ArrayRecord({"w": Array(np.zeros_like(update))}), ConfigRecord(), grid
        )
        model, _ = strategy.aggregate_train(round, grid.send_and_receive(messages))
        assert model
        return model["w"].numpy()

    margin = 6 * weft.plan(charter, training)["means"][0]["noise_sd"] / np.sqrt(update.size)
    grid = MeteredGrid(app, [{"weft-home": str(homes[name].path)} for name in names])
    return grid.measure(run_round, update, margin)


def compare(binary: str, clients: int, parameters: int) -> None:
    logging.getLogger("flwr").setLevel(logging.ERROR)
    TaskIdentity.task_id = TaskIdentity.run_id = TaskIdentity.node_id = 1
    update = np.full(parameters, 0.9 / np.sqrt(parameters), np.float32)
    with tempfile.TemporaryDirectory() as folder:
        use_binary(Path(binary), Path(folder))
        own = with_weft(clients, update, Path(folder))
    rows = ["Upload for a parameter, B", "A client's CPU, s", "A round's CPU, all parties, s", "Trips to the clients"]
    print(f"| {clients} clients, {parameters:,} parameters | weft | SecAgg+ | Ratio |\n|---|---|---|---|")
    for row, ours, theirs in zip(rows, own, with_secagg(clients, update)):
        print(f"| {row} | {ours:.3g} | {theirs:.3g} | {ours / theirs:.2f} |")


if __name__ == "__main__":
    match sys.argv[1:]:
        case [binary, clients, parameters]:
            compare(binary, int(clients), int(parameters))
        case _:
            sys.exit(__doc__)
