"""The samplers of docs/noise.md in 1,000-bit floating point: their tables, seeded draws, and the ideal they aim at."""

from __future__ import annotations

import math
import random
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from mpmath import exp, floor, log, mp, mpf, pi, sqrt

mp.prec = 1000
Json = dict[str, Any]
Bits = Callable[[int], int]
FIXED_POINT = 512
DRAWS = 12
# Kind, scale or sigma, length of the vector, and its distance in bits.
CASES = [
    ("laplace", "0.01", 1, 64),
    ("laplace", "0.01", 1, 170),
    ("laplace", "1", 10**4, 64),
    ("laplace", "300.5", 10**5, 64),
    ("laplace", str(2**40), 10**5, 64),
    ("gaussian", "0.01", 10**5, 64),
    ("gaussian", "0.3", 1, 170),
    ("gaussian", "5", 100, 64),
    ("gaussian", "27", 1, 64),
    ("gaussian", "1400", 10**4, 64),
    ("gaussian", str(2**40), 10**5, 64),
]


def real(value: Fraction) -> mpf:
    return mpf(value.numerator) / value.denominator


@dataclass
class Table:
    precision: int
    thresholds: list[int]
    aliases: list[int]

    @property
    def bits(self) -> int:
        return len(self.aliases).bit_length() - 1

    def draw(self, take: Bits) -> int:
        column = take(self.bits)
        return column if take(self.precision) < self.thresholds[column] else self.aliases[column]


def alias_table(masses: list[mpf], precision: int) -> Table:
    count, full, total = len(masses), 1 << precision, sum(masses)
    weights = [int(floor(mass / total * count * full)) for mass in masses]
    weights[0] = count * full - sum(weights[1:])
    table = Table(precision, [0] * count, list(range(count)))
    light, heavy = [j for j in range(count) if weights[j] < full], [j for j in range(count) if weights[j] >= full]
    while light:
        column, donor = light.pop(), heavy[-1]
        table.thresholds[column], table.aliases[column] = weights[column], donor
        weights[donor] -= full - weights[column]
        if weights[donor] < full:
            light.append(heavy.pop())
    return table


def laplace(scale: Fraction, precision: int) -> tuple[list[Table], Callable[[Bits], int]]:
    q, digits = exp(-1 / real(scale)), 0
    while q ** (2**digits) > mpf(2) ** -precision:
        digits += 1
    odds = [q] + [q ** (2**digit) for digit in range(digits)]
    size = math.ceil(len(odds) / math.ceil(len(odds) / 5))
    tables = []
    for group in (odds[first : first + size] for first in range(0, len(odds), size)):
        masses = [
            mp.fprod(odd for bit, odd in enumerate(group) if outcome >> bit & 1) for outcome in range(1 << len(group))
        ]
        tables.append(alias_table(masses, precision))

    def draw(take: Bits) -> int:
        bits = sum(table.draw(take) << (size * at) for at, table in enumerate(tables))
        return -1 - (bits >> 1) if bits & 1 else bits >> 1

    return tables, draw


def gaussian(sigma: Fraction, precision: int) -> tuple[list[Table], Callable[[Bits], int]]:
    def magnitudes(variance: Fraction) -> Table:
        columns = 1
        while columns**2 / (2 * variance) < Fraction(7, 10) * (precision + 1):
            columns *= 2
        return alias_table([(2 if k else 1) * exp(-k * k / real(2 * variance)) for k in range(columns)], precision)

    base, rest, levels = Fraction(9 * precision, 2), sigma**2, 0
    while rest >= 2 * base:
        rest, levels = (rest - base) / 64, levels + 1
    tables = [magnitudes(rest)] + ([magnitudes(base)] if levels else [])

    def draw(take: Bits) -> int:
        total = 0
        for table in tables[:1] + tables[1:] * levels:
            magnitude = table.draw(take)
            total = 8 * total + (-magnitude if take(1) else magnitude)
        return total

    return tables, draw


def ideal(kind: str, parameter: mpf) -> tuple[mpf, Callable[[int], mpf]]:
    """The ratio P(1)/P(0), and P."""
    if kind == "laplace":
        q = exp(-1 / parameter)
        return q, lambda k: (1 - q) / (1 + q) * q ** abs(k)
    ratio = exp(-1 / (2 * parameter**2))
    # From a sigma of 100, Poisson summation leaves nothing but this term.
    total = parameter * sqrt(2 * pi) if parameter > 100 else sum(ratio ** (k * k) for k in range(-4000, 4001))
    return ratio, lambda k: ratio ** (k * k) / total


def vector(kind: str, parameter: str, length: int, distance_bits: int) -> Json:
    precision = distance_bits + (length - 1).bit_length() + 7
    tables, draw = (laplace if kind == "laplace" else gaussian)(Fraction(parameter), precision)
    rng, used = random.Random(parameter), list[int]()

    def take(count: int) -> int:
        bits = [rng.getrandbits(1) for _ in range(count)]
        used.extend(bits)
        return sum(bit << at for at, bit in enumerate(bits))

    draws = [draw(take) for _ in range(DRAWS)]
    ratio, probability = ideal(kind, real(Fraction(parameter)))
    return {
        "kind": kind,
        "parameter": parameter,
        "length": length,
        "distance_bits": distance_bits,
        "precision": precision,
        "ideal_ratio": str(int(ratio * 2**FIXED_POINT)),
        "ideal": {str(k): str(int(probability(k) * 2**FIXED_POINT)) for k in sorted({0, *draws})},
        "draws": [str(value) for value in draws],
        "random_bits": bytes(
            sum(bit << at for at, bit in enumerate(used[first : first + 8])) for first in range(0, len(used), 8)
        ).hex(),
        "tables": [
            {"thresholds": [str(value) for value in table.thresholds], "aliases": table.aliases} for table in tables
        ],
    }


def vectors() -> list[Json]:
    return [vector(*case) for case in CASES]


def best_rho(epsilon: mpf, delta: mpf) -> mpf:
    """The largest rho that the Canonne-Kamath-Steinke bound allows, by ternary search on log(alpha - 1)."""

    def rho(position: mpf) -> mpf:
        alpha = 1 + exp(position)
        return (epsilon + (log(delta) + log(alpha - 1) - alpha * log(1 - 1 / alpha)) / (alpha - 1)) / alpha

    low, high = mpf(-6), mpf(25)
    for _ in range(150):
        left, right = low + (high - low) / 3, high - (high - low) / 3
        low, high = (left, high) if rho(left) < rho(right) else (low, right)
    return rho(low)


def calibration() -> list[Json]:
    cases = [(epsilon, delta) for epsilon in ("0.001", "0.5", "1", "50", "100") for delta in ("0.001", "1e-6", "1e-40")]
    return [
        {
            "epsilon": epsilon,
            "delta": delta,
            "best_rho": mp.nstr(best_rho(mpf(epsilon), mpf(delta) * 15 / 16), 15),
            "least_distance_bits": mp.nstr(log(16 * (1 + exp(mpf(epsilon))) / mpf(delta), 2), 15),
        }
        for epsilon, delta in cases
    ]
