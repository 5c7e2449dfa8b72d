"""Expansions of silent OT, from the definitions in docs/silent-ot.md. Blocks are little-endian integers."""

from __future__ import annotations

import random
import struct
from collections.abc import Callable
from functools import reduce
from operator import xor
from typing import Any

from blake3 import blake3
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from label_hash import compress, sigma, to_bytes

Digest = Callable[..., bytes]
PARTS = 8
ROW = struct.Struct("<8H2I")
TREES = 3


def numbers(data: bytes, width: int) -> list[int]:
    return [int.from_bytes(data[at : at + width], "little") for at in range(0, len(data), width)]


def aes(key: bytes, blocks: list[int]) -> bytes:
    return Cipher(algorithms.AES(key[:16]), modes.ECB()).encryptor().update(to_bytes(*blocks))


def half_tree(start: int, delta: int, base: list[int]) -> tuple[list[int], list[int]]:
    """The sender's leaves and corrections."""
    nodes = [base[0], base[0] ^ delta]
    corrections = []
    for level, mask in enumerate(base[1:], 1):
        lefts = [compress(start ^ level, sigma(node)) for node in nodes]
        corrections.append(reduce(xor, lefts, mask))
        nodes = lefts + [node ^ left for node, left in zip(nodes, lefts)]
    return [node & ~1 for node in nodes], corrections


def encode(key: bytes, secret: list[int], noise: list[int]) -> list[int]:
    """A * secret + noise."""
    stream = aes(key, list(range(len(noise) * ROW.size // 16)))
    part = len(secret) // PARTS
    outputs = []
    for own, words in zip(noise, ROW.iter_unpack(stream)):
        taps = [at * part + word % part for at, word in enumerate(words[:PARTS])]
        taps += [word % len(secret) for word in words[PARTS:]]
        outputs.append(reduce(xor, (secret[tap] for tap in taps), own))
    return outputs


def case(digest: Digest, index: int, secret: int, depth: int) -> dict[str, Any]:
    """The receiver's base labels are BLAKE3's stream under base_seed. Its outputs come from the correlation alone."""
    rng = random.Random(depth)
    nonce = rng.randbytes(16)
    base_seed = rng.randbytes(32)
    delta = rng.getrandbits(128) | 1
    received = numbers(blake3(key=base_seed).digest(16 * (secret + TREES * depth)), 16)
    base_choices = [label & 1 for label in received]
    base = [label ^ choice * delta for label, choice in zip(received, base_choices)]
    seed = digest("weft silent OT expansion", nonce, index.to_bytes(8, "little"))
    start = int.from_bytes(digest("weft silent OT trees", seed)[:16], "little")

    leaves: list[int] = []
    corrections: list[int] = []
    noise: list[int] = []
    for tree in range(TREES):
        levels = slice(secret + tree * depth, secret + (tree + 1) * depth)
        own_leaves, own_corrections = half_tree(start ^ tree << 64, delta, base[levels])
        hole = sum((1 - choice) << level for level, choice in enumerate(base_choices[levels]))
        leaves += own_leaves
        corrections += own_corrections
        noise += [int(leaf == hole) for leaf in range(2**depth)]

    code = digest("weft silent OT code", seed)
    labels = encode(code, base[:secret], leaves)
    choices = encode(code, base_choices[:secret], noise)
    probe = reduce(xor, base, labels[0])
    sent = to_bytes(*corrections)
    checks = [digest("weft silent OT check", blake3(sent).digest(), to_bytes(x))[:16] for x in (probe, probe ^ delta)]
    return {
        "expansion": index,
        "secret": secret,
        "depth": depth,
        "outputs": len(labels),
        "nonce": nonce.hex(),
        "delta": to_bytes(delta).hex(),
        "base_seed": base_seed.hex(),
        "message": (sent + b"".join(checks)).hex(),
        "sender_digest": blake3(to_bytes(*labels)).hexdigest(),
        "receiver_digest": blake3(to_bytes(*(q ^ c * delta for q, c in zip(labels, choices)))).hexdigest(),
        "choices_digest": blake3(bytes(choices)).hexdigest(),
    }


def vectors(digest: Digest) -> list[dict[str, Any]]:
    """`digest` is weft's hash with a domain."""
    return [case(digest, 0, 2**16, 9), case(digest, 5, 2**18, 11)]
