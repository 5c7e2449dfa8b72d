"""Messages and shares of rounds on XOR shares, from the formulas in docs/xor-shares.md.

Every pair of values is [the garbler's, the evaluator's]. Fields are packed from the lowest bit, with no padding.
"""

from __future__ import annotations

import random
from typing import Any

import label_hash

Json = dict[str, Any]
Field = tuple[int, int]  # A value and its width.
COUNT = 67  # More than a word of values, and no whole number of bytes.


def pack(fields: list[Field]) -> str:
    number, length = 0, 0
    for value, width in fields:
        number |= value % (1 << width) << length
        length += width
    return number.to_bytes((length + 7) // 8, "little").hex()


def blocks(values: list[int]) -> str:
    return pack([(value, 128) for value in values])


class Direction:
    """Random transfers to one chooser: labels q, t = q ^ r * delta, and pads by the label hash."""

    def __init__(self, rng: random.Random) -> None:
        self.rng = rng
        self.key = rng.getrandbits(128)
        self.delta = rng.getrandbits(128) | 1
        self.q: list[int] = []
        self.r: list[int] = []

    def transfer(self, bits: int) -> tuple[int, list[int]]:
        """The chooser's r, and the pads m0 and m1."""
        self.q.append(self.rng.getrandbits(127) << 1)
        self.r.append(self.rng.getrandbits(1))
        length = (bits + 127) // 128
        pads = []
        for label in (self.q[-1], self.q[-1] ^ self.delta):
            pad = label_hash.pad(self.key, len(self.q) - 1, label, length)
            pads.append(sum(block << 128 * at for at, block in enumerate(pad)) % (1 << bits))
        return self.r[-1], pads

    def json(self) -> Json:
        return {"key": blocks([self.key]), "delta": blocks([self.delta]), "labels": blocks(self.q), "choices": self.r}


def selection(width: int) -> Json:
    """A shared bit c times a shared vector v. Each party's input is its share of c and then of v."""
    rng = random.Random(width)
    directions = [Direction(rng), Direction(rng)]
    c = [[rng.getrandbits(1) for _ in range(COUNT)] for _ in range(2)]
    v = [[rng.getrandbits(width) for _ in range(COUNT)] for _ in range(2)]
    shares = [[bit * vector for bit, vector in zip(c[party], v[party])] for party in range(2)]
    messages: list[list[Field]] = [[], []]
    for chooser, peer in ((0, 1), (1, 0)):
        masked = []
        for at in range(COUNT):
            r, m = directions[chooser].transfer(width)
            d = c[chooser][at] ^ r
            e = v[peer][at] ^ m[0] ^ m[1]
            shares[chooser][at] ^= c[chooser][at] * e ^ m[r]
            shares[peer][at] ^= d * (m[0] ^ m[1]) ^ m[0]
            messages[chooser].append((d, 1))
            masked.append(e)
        messages[peer] += [(e >> entry, 1) for entry in range(width) for e in masked]
    assert all(a ^ b == (c[0][at] ^ c[1][at]) * (v[0][at] ^ v[1][at]) for at, (a, b) in enumerate(zip(*shares)))
    return {
        "kind": "selection",
        "count": COUNT,
        "bits": width,
        "transfers": [direction.json() for direction in directions],
        "inputs": [pack([(bit + 2 * vector, 1 + width) for bit, vector in zip(*own)]) for own in zip(c, v)],
        "messages": [pack(message) for message in messages],
        "outputs": [pack([(share, width) for share in own]) for own in shares],
    }


def conversion(bits: int, signed: bool, ring: int) -> Json:
    """XOR shares of a number's bits to additive shares, in one round."""
    rng = random.Random(ring)
    directions = [Direction(rng), Direction(rng)]
    weights = [-(1 << bit) if signed and bit == bits - 1 else 1 << bit for bit in range(bits)]
    x = [[rng.getrandbits(bits) for _ in range(COUNT)] for _ in range(2)]

    def spelled(pattern: int) -> int:
        return sum(weight * (pattern >> bit & 1) for bit, weight in enumerate(weights))

    shares = [[spelled(pattern) for pattern in own] for own in x]
    messages: list[list[Field]] = [[], []]
    for bit, weight in enumerate(weights[: ring - 1]):
        width = ring - bit - 1
        for at in range(COUNT):
            r, m = directions[1].transfer(width)
            v, c = x[0][at] >> bit & 1, x[1][at] >> bit & 1
            d = c ^ r
            e = v + m[0] - m[1]
            shares[0][at] -= 2 * weight * (m[1] if d else -m[0])
            shares[1][at] -= 2 * weight * (c * e + (-m[r] if d else m[r]))
            messages[0].append((e, width))
            messages[1].append((d, 1))
    assert all((a + b - spelled(x[0][at] ^ x[1][at])) % (1 << ring) == 0 for at, (a, b) in enumerate(zip(*shares)))
    return {
        "kind": "conversion",
        "count": COUNT,
        "bits": bits,
        "signed": signed,
        "ring": ring,
        "transfers": [direction.json() for direction in directions],
        "inputs": [pack([(pattern, bits) for pattern in own]) for own in x],
        "messages": [pack(message) for message in messages],
        "outputs": [pack([(share % (1 << ring), (ring + 7) // 8 * 8) for share in own]) for own in shares],
    }


def vectors() -> list[Json]:
    return [selection(2), selection(130), conversion(3, False, 20), conversion(4, True, 4), conversion(2, True, 150)]
