"""How often Google's dp-accounting lets a run of mixed debits repeat, also after a switch from plain sums."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import dp_accounting as dp
from accounting import ORDERS, pure
from dp_accounting.pld import privacy_loss_distribution as pld
from dp_accounting.pld.common import DifferentialPrivacyParameters

Cost = dict[str, Any]
TOTAL_EPSILON = 10.0
TOTAL_DELTA = 2e-5
DELTA = 1e-6
BITS = 64


def gaussian(epsilon: float) -> Cost:
    rho = 1 / (2 * dp.get_sigma_gaussian(epsilon, DELTA) ** 2)
    return {"epsilon": epsilon, "delta": DELTA, "rho": round(rho, 6), "distance_bits": BITS}


def laplace(epsilon: float) -> Cost:
    return {"epsilon": epsilon, "delta": DELTA, "distance_bits": BITS}


def approximate(epsilon: float, delta: float) -> Cost:
    """A linkage, or anything else of which only (ε, δ) is known."""
    return {"epsilon": epsilon, "delta": delta}


def true_delta(cost: Cost) -> float:
    return 0.0 if "distance_bits" in cost else float(cost["delta"])


def most(fits: Callable[[int], bool]) -> int:
    count = 0
    while fits(count + 1):
        count += 1
    return count


def most_by_renyi(earlier: list[Cost], each: list[Cost]) -> int:
    """Within what the sums of `earlier` leave, with weft's shares of δ, and with the best order chosen afterwards."""
    epsilon = TOTAL_EPSILON - sum(cost["epsilon"] for cost in earlier)
    quarter = (TOTAL_DELTA - sum(cost["delta"] if "rho" in cost else true_delta(cost) for cost in earlier)) / 4

    def fits(count: int) -> bool:
        accountant = dp.rdp.RdpAccountant(ORDERS, dp.NeighboringRelation.REPLACE_ONE)
        for cost in each:
            accountant.compose(dp.ZCDpEvent(cost["rho"]) if "rho" in cost else pure(cost["epsilon"]), count)
        return bool(
            accountant.get_epsilon(quarter * 15 / 16) <= epsilon and count * sum(map(true_delta, each)) <= quarter
        )

    return most(fits)


def most_by_any(earlier: list[Cost], each: list[Cost]) -> int:
    """By the privacy loss distribution of the whole ledger, against the whole totals. It knows nothing of weft's rules."""

    def loss(cost: Cost) -> Any:
        if "rho" in cost:
            return pld.from_gaussian_mechanism(1 / math.sqrt(2 * cost["rho"]), value_discretization_interval=1e-3)
        return pld.from_privacy_parameters(DifferentialPrivacyParameters(cost["epsilon"], true_delta(cost)), 1e-3)

    def together(costs: list[Cost]) -> Any:
        total = pld.identity(1e-3)
        for cost in costs:
            total = total.compose(loss(cost))
        return total

    first, run = together(earlier), together(each)
    return most(
        lambda count: first.compose(run.self_compose(count)).get_delta_for_epsilon(TOTAL_EPSILON) <= TOTAL_DELTA
    )


def vectors() -> list[dict[str, Any]]:
    """The first is a month under the example's charter."""
    month = [approximate(0.1, 1e-9), laplace(0.25), gaussian(1), gaussian(1)]
    cases: list[tuple[list[Cost], list[Cost]]] = [
        ([], month),
        ([], [approximate(0.5, 1e-9), *month[1:]]),
        ([], [approximate(0.1, 7e-7), *[gaussian(1)] * 3]),
        ([approximate(0.5, DELTA), laplace(1), gaussian(1)], month),
        ([gaussian(1)] * 7, [gaussian(0.5)]),
    ]
    privacy = {"epsilon": 1, "delta": DELTA, "total_epsilon": TOTAL_EPSILON, "total_delta": TOTAL_DELTA}
    return [
        {
            "privacy": {**privacy, "accounting": "renyi"},
            "earlier": earlier,
            "each": each,
            "most_by_renyi": most_by_renyi(earlier, each),
            "most_by_any": most_by_any(earlier, each),
        }
        for earlier, each in cases
    ]
