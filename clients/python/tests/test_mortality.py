"""The guide's training, beside a trusted curator's, and its model under clients that flip their signs."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import dp_accounting
import numpy as np
import pandas as pd
import pytest
import tomllib
import weft
from federation import ANY_UNIT, make_federation, run_round
from flwr.app import Context, RecordDict
from grid import Grid
from mortality import apps, model
from prepare import HOSPITALS, prepare
from support import ROOT

EXAMPLE = ROOT / "examples/flower"
TRAINING = tomllib.loads((EXAMPLE / "training.toml").read_text())


@pytest.fixture(scope="module")
def flchain(tmp_path_factory):
    file = tmp_path_factory.mktemp("flchain") / "flchain.csv"
    file.write_bytes(subprocess.check_output(["Rscript", "-e", "write.csv(survival::flchain, row.names = FALSE)"]))
    return file


@pytest.fixture
def folder(tmp_path, flchain):
    prepare(pd.read_csv(flchain), tmp_path)
    return tmp_path


def curators_accuracy(folder):
    """DP-SGD on the pooled patients, with the one noise that dp-accounting asks for. It is the mean of 20 runs."""
    rate, rounds = TRAINING["sampling"], TRAINING["rounds"]

    def event(multiplier):
        once = dp_accounting.PoissonSampledDpEvent(rate, dp_accounting.GaussianDpEvent(multiplier))
        return dp_accounting.SelfComposedDpEvent(once, rounds)

    bracket = dp_accounting.ExplicitBracketInterval(3, 6)
    sigma = dp_accounting.calibrate_dp_mechanism(dp_accounting.pld.PLDAccountant, event, 1, 1e-6, bracket, tol=0.01)
    inputs, died = map(np.concatenate, zip(*(model.read(folder / f"{name}.csv") for name in HOSPITALS)))
    random, accuracies = np.random.default_rng(1), []
    for _ in range(20):
        weights, momentum = model.initial(), dict.fromkeys(model.SHAPES, 0)
        for _ in range(rounds):
            some = random.random(len(died)) < rate
            gradients = model.gradients(weights, inputs[some], died[some])
            norms = np.sqrt(sum((it.reshape(len(it), -1) ** 2).sum(1) for it in gradients.values()))
            for name, each in gradients.items():
                noisy = np.tensordot(1 / np.maximum(1, norms), each, 1) + random.normal(0, sigma, each.shape[1:])
                momentum[name] = 0.6 * momentum[name] + noisy / (rate * len(died))
                weights[name] -= 1.5 * momentum[name]
        accuracies.append(model.accuracy(weights, *model.read(folder / "held_out.csv")))
    return np.mean(accuracies)


def checked_result(folder):
    result = json.loads((folder / "result.json").read_text())
    curators = curators_accuracy(folder)
    print(f"accuracy {result['accuracies'][-1]:.4f}, and a curator's {curators:.4f}")
    # To say that nobody dies is right for 72%.
    assert curators > 0.79
    assert result["accuracies"][-1] > curators - 0.02
    return [receipt["content"]["accepted"] for receipt in result["receipts"]]


def test_the_guide_comes_within_two_points_of_a_trusted_curator(folder):
    grid = Grid(apps.client, {name: weft.Home(folder / name) for name in HOSPITALS})
    apps.main(grid, Context(1, 1, {}, RecordDict(), {"folder": str(folder)}))
    assert checked_result(folder) == [sorted(HOSPITALS)] * TRAINING["rounds"]


def wait_until(condition, seconds):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def kill(process):
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()


@pytest.mark.superlink
def test_the_guide_runs_through_a_superlink_and_outlives_a_node(folder):
    programs, port = Path(sys.executable).parent, free_port()
    link = f"127.0.0.1:{port}"
    (folder / "config.toml").write_text(
        f'[superlink]\ndefault = "here"\nhere = {{address = "{link}", insecure = true}}'
    )
    environment = {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")} | {
        "FLWR_HOME": str(folder),
        "PATH": f"{programs}{os.pathsep}{os.environ['PATH']}",
        "PYTHONPATH": str(ROOT / "clients/python"),
    }
    with ExitStack() as running:

        def start(name, *words):
            log = running.enter_context((folder / f"{name}.log").open("w"))
            process = subprocess.Popen(words, env=environment, stdout=log, stderr=log, start_new_session=True)
            running.callback(kill, process)
            return process

        local = ["--insecure", "--host=127.0.0.1"]
        start("link", "flower-superlink", *local, f"--port={port}", "--disable-runtime-dependency-installation")
        wait_until(lambda: link in (folder / "link.log").read_text(), 120)
        nodes = {}
        for name in HOSPITALS:
            config = f'--node-config=weft-home="{folder / name}" data="{folder / name}.csv"'
            nodes[name] = start(
                name, "flower-supernode", *local, f"--port={free_port()}", f"--superlink={link}", config
            )
        wait_until(lambda: all("SuperNode ID" in (folder / f"{name}.log").read_text() for name in nodes), 120)
        start("run", "flwr", "run", EXAMPLE, "--stream", f'--run-config=folder="{folder}"')

        # It has the message of round 5, and has yet to answer it.
        wait_until(lambda: (folder / "west.log").read_text().count("Receiving: train") > 5, 900)
        kill(nodes["west"])
        wait_until((folder / "result.json").exists, 1800)
    assert checked_result(folder) == [sorted(HOSPITALS)] * 5 + [sorted(HOSPITALS[:3])] * 10


def local_update(weights, inputs, died):
    trained = dict(weights)
    for _ in range(10):
        gradients = model.gradients(trained, inputs, died)
        trained = {name: values - 0.3 * gradients[name].mean(0) for name, values in trained.items()}
    return {name: trained[name] - weights[name] for name in weights}


@pytest.fixture(scope="module")
def ten_clients(tmp_path_factory, binary):
    return make_federation(tmp_path_factory.mktemp("ten"), 10, trainings=ANY_UNIT)


@pytest.mark.parametrize(
    ("robust", "flipping", "limits"),
    [
        (None, 0, (0.79, 1)),
        (None, 2, (0, 0.7)),
        ({"rule": "trust"}, 2, (0.79, 1)),
        ({"rule": "multi_krum", "faulty": 2}, 2, (0.79, 1)),
        ({"rule": "trimmed_mean", "faulty": 2}, 2, (0.79, 1)),
    ],
)
def test_each_robust_rule_keeps_the_accuracy_that_flipped_signs_take(ten_clients, flchain, robust, flipping, limits):
    """Those who flip also scale their updates up to the bound. The sums are exact, so that only the rule counts."""
    inputs, died = model.read(flchain)
    *own, held_out = [(inputs[at::11], died[at::11]) for at in range(11)]
    training = {
        "name": f"{flipping}",
        "unit": "none",
        "rounds": 4,
        "clip": 5,
        "min_clients": 10,
        "arrays": model.SHAPES,
    }
    training |= {"robust": robust} if robust else {}
    weights = model.initial()
    for round in range(training["rounds"]):
        updates = [local_update(weights, *data) for data in own]
        updates[:flipping] = [{name: -100 * it for name, it in update.items()} for update in updates[:flipping]]
        # The server has 100 patients of its own.
        is_trust = robust == {"rule": "trust"}
        reference = local_update(weights, held_out[0][::7], held_out[1][::7]) if is_trust else None
        mean = run_round(ten_clients, training, round, updates, reference=reference).mean
        weights = {name: values + mean[name] for name, values in weights.items()}
    accuracy = model.accuracy(weights, inputs, died)
    print(f"accuracy {accuracy:.4f}")
    assert limits[0] < accuracy < limits[1]
