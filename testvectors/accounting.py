"""What Google's dp-accounting makes of sequences of releases, for weft's Rényi filter."""

from __future__ import annotations

import math
from typing import Any

import dp_accounting as dp

ORDERS = [1 + eighths * 2.0**octave / 8 for octave in range(-2, 6) for eighths in range(8, 16)]


def pure(epsilon: float) -> Any:
    """Randomised response between two answers has the largest divergence of all ε-private mechanisms."""
    return dp.RandomizedResponseDpEvent(2 / (1 + math.exp(epsilon)), 2)


def case(total_epsilon: float, total_delta: float, rho: float | None, epsilon: float) -> dict[str, Any]:
    """The most releases that fit after one linkage at 0.5, with the best order chosen afterwards."""
    delta = total_delta / 4 * 15 / 16

    def after(count: int) -> float:
        accountant = dp.rdp.RdpAccountant(ORDERS, dp.NeighboringRelation.REPLACE_ONE)
        accountant.compose(pure(0.5))
        accountant.compose(pure(epsilon) if rho is None else dp.ZCDpEvent(rho), count)
        return float(accountant.get_epsilon(delta))

    most = 0
    for bit in reversed(range(16)):
        most += (after(most + 2**bit) <= total_epsilon) << bit
    return {
        "total_epsilon": total_epsilon,
        "total_delta": total_delta,
        "rho": rho,
        "epsilon": epsilon,
        "most": most,
        "spent_at_half": round(after(most // 2), 6),
    }


def vectors() -> list[dict[str, Any]]:
    totals = [(3.0, 1e-5), (10.0, 2e-5), (50.0, 1e-4)]
    return [case(*total, *release) for total in totals for release in [(0.024, 1.0), (0.0015, 0.25), (None, 0.05)]]
