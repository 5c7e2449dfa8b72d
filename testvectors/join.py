"""The pads of a join, from the definition in docs/join.md."""

from __future__ import annotations

import random
from typing import Any

from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

Json = dict[str, Any]
DIAGONAL = (0, 5, 10, 15)


def pad(keys: list[bytes], slot: int) -> int:
    """All of a slot's pad, with bit 0 lowest. Each key has its offset after it."""
    blocks = b""
    for key in keys:
        block = bytearray(key[16:])
        for place, byte in zip(DIAGONAL, slot.to_bytes(4, "little"), strict=True):
            block[place] ^= byte
        blocks += Cipher(algorithms.AES(key[:16]), modes.ECB()).encryptor().update(bytes(block))
    return int.from_bytes(blocks, "little")


def case(keys: list[bytes], bits: range, slots: range) -> Json:
    packed = 0
    for index, slot in enumerate(slots):
        packed |= (pad(keys, slot) >> bits.start) % (1 << len(bits)) << index * len(bits)
    return {
        "keys": b"".join(keys).hex(),
        "bits": [bits.start, bits.stop],
        "slots": [slots.start, slots.stop],
        "pads": packed.to_bytes((len(slots) * len(bits) + 7) // 8, "little").hex(),
    }


def vectors() -> list[Json]:
    """One bit, a whole block, and bits of three blocks, at slots that fill each byte of the number."""
    rng = random.Random(16)
    keys = [rng.randbytes(32) for _ in range(3)]
    return [
        case(keys, range(1), range(19)),
        case(keys, range(128, 256), range(254, 258)),
        case(keys, range(121, 262), range((1 << 24) - 2, (1 << 24) + 3)),
    ]
