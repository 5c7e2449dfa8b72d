"""The two Flower apps."""

import json
from pathlib import Path

import weft.flower
from flwr.app import Array, ArrayRecord, Context, Message, MetricRecord
from flwr.clientapp import ClientApp
from flwr.serverapp import Grid, ServerApp
from flwr.serverapp.strategy import FedAvgM

from . import model

client = ClientApp(mods=[weft.flower.mod])
server = ServerApp()


def weights_of(arrays: ArrayRecord) -> model.Model:
    return {name: array.numpy() for name, array in arrays.items()}


@client.train()
def train(message: Message, context: Context) -> Message:
    inputs, died = model.read(str(context.node_config["data"]))
    weights = weights_of(message.content.array_records["arrays"])
    gradients = weft.PerPatient(len(died), lambda some: model.gradients(weights, inputs[some], died[some]))
    return weft.flower.reply(message, gradients)


@server.main()
def main(grid: Grid, context: Context) -> None:
    folder = Path(str(context.run_config["folder"]))
    # Here the compute pair is on this machine. Give the commands that reach them, such as "ssh clinic".
    sites = {name: weft.Home(folder / name) for name in ["clinic", "registry"]}
    momentum = FedAvgM(server_learning_rate=1.5, server_momentum=0.6, min_available_nodes=3)
    strategy = weft.flower.Private(momentum, folder / "charter.json", folder / "training.toml", sites)

    held_out = model.read(folder / "held_out.csv")
    accuracies = []

    def evaluate(round: int, arrays: ArrayRecord) -> MetricRecord:
        accuracies.append(model.accuracy(weights_of(arrays), *held_out))
        return MetricRecord({"accuracy": accuracies[-1]})

    start = ArrayRecord({name: Array(values) for name, values in model.initial().items()})
    strategy.start(grid, start, timeout=90, evaluate_fn=evaluate)
    (folder / "result.json").write_text(json.dumps({"accuracies": accuracies, "receipts": strategy.receipts}))
