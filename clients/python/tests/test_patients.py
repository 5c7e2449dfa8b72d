"""Trainings whose unit is a patient."""

import numpy as np
import pytest
import weft
from dp_accounting.pld import privacy_loss_distribution
from federation import ANY_UNIT, make_federation, run_round

TRAINING = {"name": "patients", "unit": "patient", "rounds": 1, "clip": 1, "min_clients": 3, "arrays": {"w": [2]}}


@pytest.fixture(scope="module")
def federation(tmp_path_factory, binary):
    return make_federation(tmp_path_factory.mktemp("patients"), 3, trainings=ANY_UNIT)


def test_each_patient_is_clipped_alone_and_one_with_nan_counts_as_zeros(federation):
    gradients = np.tile([[30, 40], [0, -0.5], [np.nan, 1]], (100, 1))
    mean = run_round(federation, TRAINING, 0, [{"w": gradients}] * 3).mean["w"]
    # Each client has room for 400.
    assert mean * 400 == pytest.approx([100 * 0.6, 100 * (0.8 - 0.5)], abs=0.5)
    assert federation[2]["c0"].status()["epsilon_by_unit"]["patient"] >= 100


def test_the_sample_is_secret_fresh_and_has_its_rate(federation):
    training = TRAINING | {"name": "sampled", "rounds": 2, "sampling": 0.25, "arrays": {"w": [1200]}, "epsilon": 100}
    asked = []

    def of_client(client):
        def gradients(patients):
            asked.extend(patients)
            return {"w": np.eye(1200)[400 * client + patients]}

        return weft.PerPatient(400, gradients, batch=50)

    sums = [run_round(federation, training, at, map(of_client, range(3))).mean["w"] * 300 for at in range(2)]
    noise = weft.plan(federation[0], training)["noise_sd"]
    for each in sums:
        assert abs(each.sum() - 300) < 7 * np.sqrt(1200 * (3 / 16 + noise**2))
    assert abs(np.corrcoef(sums)[0, 1]) < 7 / np.sqrt(1200)
    # Every client is asked for the same number, which is more than it sampled and fewer than it has.
    assert len(asked) % 6 == 0
    assert 200 < len(asked) / 6 < 400
    # What the noise doesn't explain is the variance of a quarter's being taken.
    assert np.var(sums) - noise**2 == pytest.approx(3 / 16, abs=0.05)


def test_the_votes_of_patients_move_the_bound(federation):
    training = TRAINING | {"name": "adaptive", "adaptive_clip": {"quantile": 0.5, "rate": 1}}
    gradients = np.tile([[0.1, 0], [0.2, 0], [0.3, 0], [5, 0]], (100, 1))
    assert run_round(federation, training, 0, [{"w": gradients}] * 3, clip=2).next_clip == pytest.approx(
        2 * np.exp(-(0.75 - 0.5)), rel=0.01
    )


@pytest.mark.parametrize(
    ("update", "error", "message"),
    [
        ({"w": np.zeros(2)}, weft.BadRequest, "shape"),
        ({"w": 0.0}, weft.BadRequest, "first dimension"),
        ({"w": np.zeros((401, 2))}, weft.TooLarge, "`capacity`"),
        (weft.PerPatient(9, lambda some: {"w": np.zeros((len(some) + 1, 2))}), weft.BadRequest, "first dimension"),
    ],
)
def test_what_is_not_a_gradient_for_each_patient_is_refused(federation, update, error, message):
    with pytest.raises(error, match=message):
        weft.contribute(federation[2]["c0"], TRAINING | {"name": "refused"}, 0, update)


@pytest.mark.parametrize(
    ("epsilon", "rounds", "sampling"),
    [(1.83, 1000, 0.01), (1, 15, 0.25), (0.2, 300, 0.003), (8, 20_000, 0.001), (3, 1, 0.9)],
)
def test_the_price_of_sampling_is_between_the_bounds_of_dp_accounting(federation, epsilon, rounds, sampling):
    plan = weft.plan(federation[0], TRAINING | {"epsilon": epsilon, "rounds": rounds, "sampling": sampling})

    def bound(**options):
        once = privacy_loss_distribution.from_gaussian_mechanism(
            plan["noise_multiplier"], sampling_prob=sampling, **options
        )
        return once.self_compose(rounds).get_epsilon_for_delta(plan["delta"])

    lower = bound(pessimistic_estimate=False, use_connect_dots=False, value_discretization_interval=1e-4)
    # The upper bound at a fine step is nearly exact, and weft's is not below that either.
    upper = bound(value_discretization_interval=2e-5)
    assert lower <= upper <= plan["epsilon"] <= 1.02 * upper
