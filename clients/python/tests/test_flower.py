"""The mod and the strategy, on a grid in memory."""

import copy

import numpy as np
import pytest
import weft
from federation import ANY_UNIT, TRAINING, make_federation
from flwr.app import Array, ArrayRecord, ConfigRecord, Message, MetricRecord, RecordDict
from flwr.clientapp import ClientApp
from flwr.serverapp.strategy import FedAdam, FedAvg, FedMedian
from grid import Grid

STEP = np.full((20, 30), 0.04, np.float32)


@pytest.fixture(scope="module")
def federation(tmp_path_factory, binary):
    return make_federation(tmp_path_factory.mktemp("federation"), 4)


@pytest.fixture(scope="module")
def of_any_unit(tmp_path_factory, binary):
    return make_federation(tmp_path_factory.mktemp("any"), 3, trainings=ANY_UNIT)


def make_app(failing=()):
    app = ClientApp(mods=[weft.flower.mod])

    @app.train()
    def train(message, context):
        if context.node_id in failing:
            raise ValueError("patient 17 has no weight")
        model = message.content["arrays"]
        model["w"] = Array(model["w"].numpy() + STEP)
        model["frozen"] = Array(model["frozen"].numpy() + 1)
        metrics = MetricRecord({"num-examples": 4321, "loss": 0.5})
        return Message(RecordDict({"arrays": model, "metrics": metrics}), reply_to=message)

    @app.evaluate()
    def evaluate(message, context):
        return Message(RecordDict({"metrics": MetricRecord({"num-examples": 4321})}), reply_to=message)

    return app


def model():
    return ArrayRecord({"w": Array(np.ones((20, 30), np.float32)), "frozen": Array(np.array([7]))})


def assert_moved(result, charter, training, steps, clients):
    """By so many of `STEP`, but for the noise of the training's rounds."""
    sd = weft.plan(charter, training)["noise_sd"] / clients * np.sqrt(training["rounds"] / STEP.size)
    assert abs(result.arrays["w"].numpy().mean() - 1 - steps * 0.04) < 7 * sd < 0.04
    assert result.arrays["frozen"].numpy().tolist() == [7]


def test_only_uploads_leave_the_clients_and_training_stops_at_its_cap(federation):
    charter, sites, clients = federation
    grid = Grid(make_app(), clients)
    strategy = weft.flower.Private(FedAvg(), charter, TRAINING, sites)
    assert_moved(strategy.start(grid, model(), num_rounds=50), charter, TRAINING, 3, 4)
    assert [receipt["content"]["round"] for receipt in strategy.receipts] == [0, 1, 2]
    assert [list(reply.content) for reply in grid.replies] == [["weft.upload"]] * 12


def test_a_failing_app_looks_like_any_other_and_a_lost_node_is_left_out(federation, caplog):
    charter, sites, clients = federation
    training = TRAINING | {"name": "failures"}
    grid = Grid(make_app(failing=[10]), clients, dropped=[13])
    result = weft.flower.Private(FedAvg(), charter, training, sites).start(grid, model())
    assert_moved(result, charter, training, 2, 3)
    assert "patient 17" in caplog.text
    assert dict(result.train_metrics_clientapp[3]) == {"accepted": 3, "rejected": 0}
    assert len({len(reply.content["weft.upload"]["bytes"].data) for reply in grid.replies}) == 1


def test_the_pair_may_be_nodes_and_the_strategy_keeps_its_state(federation):
    charter, sites, clients = federation
    training = TRAINING | {"name": "through nodes", "rounds": 2}
    adam = FedAdam()
    strategy = weft.flower.Private(adam, charter, training)
    result = strategy.start(Grid(make_app(), sites | clients), model())
    assert [receipt["content"]["accepted"] for receipt in strategy.receipts] == [list(clients)] * 2
    assert adam.m_t["w"].mean() > 0
    assert result.arrays["w"].numpy().mean() > 1


def test_too_few_clients_leave_the_model_as_it_is(federation):
    charter, sites, clients = federation
    strategy = weft.flower.Private(FedAvg(), charter, TRAINING | {"name": "few", "rounds": 1}, sites)
    result = strategy.start(Grid(make_app(), clients, dropped=[10, 11, 12]), model())
    assert (strategy.receipts, result.train_metrics_clientapp) == ([], {})


def test_a_paused_client_does_not_train(federation, caplog):
    charter, sites, clients = federation
    strategy = weft.flower.Private(FedAvg(), charter, TRAINING | {"name": "paused", "rounds": 1}, sites)
    clients["c0"].pause()
    try:
        strategy.start(Grid(make_app(failing=[10]), clients), model())
    finally:
        clients["c0"].resume()
    assert strategy.receipts[0]["content"]["accepted"] == ["c1", "c2", "c3"]
    assert "patient 17" not in caplog.text


def test_two_nodes_that_claim_one_site_are_named(federation):
    charter, sites, clients = federation
    grid = Grid(make_app(), sites | {"again": sites["clinic"]} | clients)
    with pytest.raises(weft.Unreachable, match=r"'clinic'.*\[10, 12\]"):
        weft.flower.Private(FedAvg(), charter, TRAINING).start(grid, model())


@pytest.mark.parametrize("kind", ["train", "evaluate"])
def test_a_plain_strategy_gets_nothing(federation, kind):
    content = RecordDict({"arrays": model(), "config": ConfigRecord()})
    [reply] = Grid(make_app(), federation[2]).send_and_receive([Message(content, 10, kind)])
    assert not reply.has_content()
    assert "only the rounds" in reply.error.reason


def test_a_strategy_that_needs_each_update_is_refused(federation):
    with pytest.raises(weft.BadRequest, match="FedMedian needs more than a mean"):
        weft.flower.Private(FedMedian(), federation[0], TRAINING)


def moved_by(federation, fields, app=None, **options):
    charter, sites, clients = federation
    training = TRAINING | {"unit": "none", "min_clients": 3} | fields
    result = weft.flower.Private(FedAvg(), charter, training, sites, **options).start(
        Grid(app or make_app(), clients), model()
    )
    return result.arrays["w"].numpy() - 1


def test_the_strategy_passes_on_each_rounds_bound(of_any_unit):
    # Every update is clipped, so each bound is e^0.5 times the last.
    moved = moved_by(of_any_unit, {"clip": 0.1, "adaptive_clip": {"rate": 1}})
    assert np.linalg.norm(moved) == pytest.approx(0.1 * (1 + np.exp(0.5) + np.exp(1)), rel=0.01)


def test_centred_clipping_moves_its_centre_to_the_last_mean(of_any_unit):
    moved = moved_by(of_any_unit, {"clip": 0.1, "robust": {"rule": "centred_clipping"}})
    assert np.linalg.norm(moved) == pytest.approx(0.1 + 0.2 + 0.3, rel=0.01)


def test_trust_gets_the_servers_own_update(of_any_unit):
    fields = {"rounds": 1, "robust": {"rule": "trust"}}
    own = np.where(np.arange(30) < 10, STEP, 0)
    moved = moved_by(of_any_unit, fields, reference=lambda arrays: {"w": own})
    assert moved == pytest.approx(STEP / np.sqrt(3), abs=0.001)
    with pytest.raises(weft.BadRequest, match="needs a `reference`"):
        moved_by(of_any_unit, fields)


def test_a_patient_on_whom_the_app_fails_takes_nobody_else_out(of_any_unit, caplog):
    def gradients(patients):
        if 17 in patients:
            raise ValueError("patient 17 has no weight")
        return {"w": np.broadcast_to(STEP, (len(patients), *STEP.shape))}

    app = ClientApp(mods=[weft.flower.mod])

    @app.train()
    def train(message, context):
        # A whole model is no gradient, so this node gives zeros.
        if context.node_id == 10:
            return Message(message.content, reply_to=message)
        return weft.flower.reply(message, weft.PerPatient(20, gradients))

    moved = moved_by(of_any_unit, {"unit": "patient", "rounds": 1}, app)
    # In patients, of the 3 × 400 that the sum is divided by. Its noise is 0.14.
    assert -moved.mean() / 0.04 * 1200 == pytest.approx(2 * 19, abs=1)
    assert "patient 17" in caplog.text


def test_exact_sums_take_no_client_that_was_sent_other_settings(of_any_unit, caplog):
    class Partial(Grid):
        def send_and_receive(self, messages, timeout=None):
            for message in messages[:1]:
                message.content = copy.deepcopy(message.content)
                message.content["config"]["learning-rate"] = 0
            return super().send_and_receive(messages)

    charter, sites, clients = of_any_unit
    training = TRAINING | {"name": "settings", "unit": "none", "rounds": 1, "min_clients": 3}
    strategy = weft.flower.Private(FedAvg(), charter, training, sites)
    strategy.start(Partial(make_app(), clients), model())
    assert strategy.receipts == []
    assert "another model" in caplog.text
