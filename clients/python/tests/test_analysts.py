"""Studies and trainings under a charter that pins its analysts."""

import json

import numpy as np
import pytest
import weft
from federation import ANY_UNIT, TRAINING, make_federation, run_round
from flwr.serverapp.strategy import FedAvg
from grid import Grid
from support import COUNT, POOLED
from test_flower import make_app, model


def pin(folder, epsilon):
    home = weft.Home(folder / "trials")
    return home, {"trials": {"key": home.init("trials"), "allowance": {"epsilon": epsilon}}}


@pytest.fixture
def pinned(fresh, tmp_path):
    charter, homes = fresh
    analyst, pins = pin(tmp_path, 110)
    charter |= {"analysts": pins}
    for home in homes.values():
        home.adopt(charter)
    return charter, homes, analyst


def test_an_analyst_signs_with_their_home_and_asks_what_is_left(pinned, monkeypatch):
    charter, homes, analyst = pinned
    with pytest.raises(weft.NotAllowed, match="no analyst with the key"):
        weft.connect(charter, homes, analyst=homes["clinic"]).link(progress=False)

    consortium = weft.connect(charter, homes, analyst=analyst)
    assert len(consortium.link(progress=False)) == 1
    assert consortium.run(COUNT, progress=False).frame()["estimate"].item() == len(POOLED)
    with pytest.raises(weft.BudgetExhausted, match="105 of an allowance of 110"):
        consortium.run(COUNT | {"epsilon": 6}, progress=False)

    monkeypatch.setenv("WEFT_ANALYST", str(analyst.path))
    told = weft.connect(charter, homes).allowance()
    assert told[["site", "left_epsilon"]].to_numpy().tolist() == [["clinic", 5], ["insurer", 5]]
    assert np.isnan(told["left_delta"]).all()


def test_a_signed_run_goes_on_where_it_broke_off(pinned, capsys):
    charter, homes, analyst = pinned

    def breaking(request):
        if json.loads(request)["turn"] == 4:
            raise KeyboardInterrupt
        return homes["insurer"].step(request)

    with pytest.raises(KeyboardInterrupt):
        weft.connect(charter, homes | {"insurer": breaking}, analyst=analyst).run(COUNT, progress=False)
    release = weft.connect(charter, homes, analyst=analyst).run(COUNT, progress=False)
    assert release.frame()["estimate"].item() == len(POOLED)
    said = capsys.readouterr().err
    assert "Going on from round 4" in said and "Starting anew" not in said


def test_a_training_is_signed_and_charged_once_to_its_analyst(tmp_path):
    analyst, pins = pin(tmp_path, 150)
    charter, sites, clients = make_federation(tmp_path, 3, analysts=pins)
    strategy = weft.flower.Private(FedAvg(), charter, TRAINING, sites, analyst=analyst.path)
    strategy.start(Grid(make_app(), clients), model(), 2)
    assert len(strategy.receipts) == 2
    assert [paid["analyst"] for paid in sites["clinic"].status()["trainings"]] == ["trials"]

    update = {"w": np.zeros((20, 30))}
    another = TRAINING | {"name": "another"}
    messages = [weft.contribute(home, another, 0, update) for home in clients.values()]
    with pytest.raises(weft.BudgetExhausted, match="100 of an allowance of 150"):
        weft.collect(charter, another, 0, messages, sites, analyst=analyst)


def test_the_servers_shares_of_a_robust_round_are_signed_too(tmp_path, monkeypatch):
    analyst, pins = pin(tmp_path, 100)
    monkeypatch.setenv("WEFT_ANALYST", str(analyst.path))
    federation = make_federation(tmp_path, 5, analysts=pins, trainings=ANY_UNIT)
    robust = {"rule": "trimmed_mean", "faulty": 1}
    training = TRAINING | {"unit": "none", "min_clients": 5, "arrays": {"w": [2]}, "robust": robust}
    collected = run_round(federation, training, 0, [{"w": [value, 0]} for value in (0, 0.1, 0.2, 0.3, 0.9)])
    assert collected.mean["w"] == pytest.approx([0.2, 0], abs=0.01)
