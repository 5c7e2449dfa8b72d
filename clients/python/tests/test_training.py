import re
import warnings

import dp_accounting
import numpy as np
import pytest
import weft
from dp_accounting.pld import privacy_loss_distribution
from federation import TRAINING, make_federation
from support import ROOT


@pytest.fixture(scope="module")
def federation(tmp_path_factory, binary):
    return make_federation(tmp_path_factory.mktemp("federation"), 3)


def test_arrays_keep_their_names_shapes_and_own_clipping_bounds(federation):
    charter, sites, clients = federation
    arrays = {"é": [2, 3], "Z": [], "a": [4]}
    training = TRAINING | {"name": "layers", "rounds": 1, "arrays": arrays, "clip": {"é": 30, "Z": 10, "a": 10}}
    update = {"é": np.arange(-9.0, 15, 4).reshape(3, 2).T, "Z": -1000, "a": [True, False, 0, 9]}
    messages = {name: weft.contribute(home, training, 0, update) for name, home in clients.items()}
    result = weft.collect(charter, training, 0, messages, sites)
    assert (result.accepted, result.rejected) == (list(clients), [])
    assert {name: list(mean.shape) for name, mean in result.mean.items()} == arrays

    margin = 7 * weft.plan(charter, training)["means"][-1]["noise_sd"]
    for name, wanted in (update | {"Z": -10}).items():
        assert np.abs(result.mean[name] - wanted).max() < margin < 12


def test_an_array_in_any_layout_goes_up_in_row_order(federation):
    charter, sites, clients = federation
    training = TRAINING | {"name": "order", "rounds": 1, "arrays": {"w": [2, 2]}}
    update = np.asfortranarray([[0, 0.99], [0, 0]])
    messages = (weft.contribute(home.path, training, 0, {"w": update}) for home in clients.values())
    mean = weft.collect(charter, training, 0, messages, sites).mean["w"]
    assert np.abs(mean - update).max() < 7 * weft.plan(charter, training)["means"][-1]["noise_sd"] < 0.4


def test_a_damaged_message_is_rejected_by_name_and_overflow_is_silent(federation):
    charter, sites, clients = federation
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        messages = [weft.contribute(home, TRAINING, 0, {"w": np.full((20, 30), 1e300)}) for home in clients.values()]
    messages[1] = messages[1][:-1]
    result = weft.collect(charter, TRAINING, 0, [*messages, b"?"], sites)
    assert (result.accepted, result.rejected, len(result.unreadable)) == (["c0", "c2"], ["c1"], 1)
    assert "vector" in result.reasons["c1"]
    assert result.receipt["content"]["accepted"] == result.accepted


@pytest.mark.parametrize(
    ("update", "message"),
    [({"w": np.zeros(600)}, "shape"), ({"w": [["a"]]}, "real numbers"), ([np.zeros((20, 30))], "under its name")],
)
def test_a_bad_update_is_refused(federation, update, message):
    with pytest.raises(weft.BadRequest, match=message):
        weft.contribute(federation[2]["c0"], TRAINING, 0, update)


@pytest.mark.parametrize(("epsilon", "rounds"), [(0.1, 1), (1, 1000), (4, 100), (20, 7)])
def test_the_price_is_between_the_bounds_of_dp_accounting(federation, epsilon, rounds):
    plan = weft.plan(federation[0], TRAINING | {"epsilon": epsilon, "rounds": rounds})
    sigma = plan["noise_multiplier"]
    optimistic = privacy_loss_distribution.from_gaussian_mechanism(
        sigma, pessimistic_estimate=False, use_connect_dots=False, value_discretization_interval=1e-4
    )
    lower = optimistic.self_compose(rounds).get_epsilon_for_delta(plan["delta"])
    accountant = dp_accounting.pld.PLDAccountant().compose(dp_accounting.GaussianDpEvent(sigma), rounds)
    assert lower <= plan["epsilon"] <= 1.001 * accountant.get_epsilon(plan["delta"])


def test_the_manuals_example_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text, names = (ROOT / "docs/training.md").read_text(encoding="utf-8"), {}
    for block in re.findall(r"```python\n(.*?)```", text[: text.index("## The charter")], re.DOTALL):
        exec(block, names)  # noqa: S102
    assert len(names["result"].accepted) == 5
    assert names["homes"]["clinic"].status()["trainings"][0]["last_round"] == 2
