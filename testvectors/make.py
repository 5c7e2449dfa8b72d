"""Writes weft's known answers from the definitions in docs/, sharing no code with weft."""

from __future__ import annotations

import base64
import json
import random
import sys
from fractions import Fraction
from pathlib import Path
from typing import Any

import accounting
import gaussian
import join
import label_hash
import lattice
import lattice_products
import ledgers
import pair_linkage
import psi
import samplers
import silent_ot
import xor_shares
from blake3 import blake3
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

Json = dict[str, Any]
RINGS = [8, 63, 64, 65, 127, 128, 129, 513]


def b64(data: bytes) -> str:
    return base64.urlsafe_b64encode(data).decode().rstrip("=")


def u64(number: int) -> bytes:
    return number.to_bytes(8, "little")


def digest(domain: str, *parts: bytes) -> bytes:
    return blake3(b"".join(u64(len(part)) + part for part in parts), derive_key_context=domain).digest()


def envelopes() -> Json:
    """A handshake between two sites, then two sealed envelopes each way."""
    rng, names, session, max_bytes = random.Random(1), ["clinic", "insurer"], "vector", 16384
    secrets = {name: {part: rng.randbytes(32) for part in ("seed", "exchange", "nonce", "epoch")} for name in names}
    signers = {
        name: Ed25519PrivateKey.from_private_bytes(digest("weft signing key", secrets[name]["seed"])) for name in names
    }
    exchange = {name: X25519PrivateKey.from_private_bytes(secrets[name]["exchange"]) for name in names}
    keys = {name: signers[name].public_key().public_bytes_raw() for name in names}
    sites = {name: {"capacity": 10, "key": b64(keys[name])} for name in names}
    charter = json.dumps(
        {"name": "vector", "compute": names, "sites": sites, "columns": {}}, sort_keys=True, separators=(",", ":")
    )
    job = rng.randbytes(32)
    terms = digest("weft charter", charter.encode()) + job + digest("weft max_bytes", u64(max_bytes))
    hellos = {
        name: keys[name] + exchange[name].public_key().public_bytes_raw() + own["nonce"] + terms + own["epoch"]
        for name, own in secrets.items()
    }
    transcript, messages = digest("weft transcript", b"".join(hellos.values())), [b"first", b"and a second message"]

    def stream(sender: str, recipient: str) -> list[Json]:
        shared = exchange[sender].exchange(exchange[recipient].public_key())
        key = digest("weft envelope key", shared, session.encode(), hellos[sender], hellos[recipient])
        sent, last_tag = [], bytes(16)
        for seq, plain in enumerate([hellos[sender], transcript + messages[0], messages[1]]):
            header = digest(
                "weft envelope header", u64(1), session.encode(), sender.encode(), recipient.encode(), u64(seq)
            )
            nonce = rng.randbytes(12)
            body = nonce + AESGCM(key).encrypt(nonce, plain, header + last_tag) if seq else plain
            last_tag = body[-16:] if seq else last_tag
            signature = signers[sender].sign(digest("weft envelope", header, blake3(body).digest()))
            sent.append(
                {
                    "v": 1,
                    "session": session,
                    "from": sender,
                    "to": recipient,
                    "seq": seq,
                    "body": b64(body),
                    "sig": b64(signature),
                }
            )
        return sent

    return {
        "charter": charter,
        "session": session,
        "job": job.hex(),
        "max_bytes": max_bytes,
        "messages": [message.decode() for message in messages],
        "sites": [
            {"name": name, **{part: value.hex() for part, value in secrets[name].items()}, "sends": stream(name, peer)}
            for name, peer in (names, names[::-1])
        ],
    }


def hard_values(bits: int) -> list[int]:
    half, rng = 1 << (bits - 1), random.Random(bits)
    return [-half, -half + 1, -half + 8, -24, -8, -1, 0, 1, 8, 24, half - 8, half - 1, rng.randrange(-half, half)]


def text(values: list[int]) -> list[str]:
    return [str(value) for value in values]


def rings(bits: int) -> Json:
    x, half = hard_values(bits), 1 << (bits - 1)
    y = x[::-1]

    def signed(values: list[int]) -> list[str]:
        return text([(value + half) % (2 * half) - half for value in values])

    return {
        "ring": bits,
        "x": text(x),
        "y": text(y),
        "packed_x": b64(b"".join((value % (2 * half)).to_bytes((bits + 7) // 8, "little") for value in x)),
        "add": signed([a + b for a, b in zip(x, y)]),
        "sub": signed([a - b for a, b in zip(x, y)]),
        "mul": signed([a * b for a, b in zip(x, y)]),
    }


def truncation(bits: int, shift: int) -> Json:
    x = hard_values(bits)
    floor, nearest = [value >> shift for value in x], [round(Fraction(value, 1 << shift)) for value in x]
    return {"ring": bits, "shift": shift, "x": text(x), "floor": text(floor), "nearest_even": text(nearest)}


def comparison(bits: int) -> Json:
    values = hard_values(bits)
    x, y = values + values[:3] + values[-2:-1], values[::-1] + values[:3] + values[:1]
    less, equal = [int(a < b) for a, b in zip(x, y)], [int(a == b) for a, b in zip(x, y)]
    return {"ring": bits, "x": text(x), "y": text(y), "less": text(less), "equal": text(equal)}


def main(folder: Path) -> None:
    files: dict[str, list[Json]] = {
        "envelopes": [envelopes()],
        "label_hash": label_hash.vectors(),
        "silent_ot": silent_ot.vectors(digest),
        "pair_linkage": pair_linkage.vectors(digest),
        "psi": psi.vectors(digest),
        "rings": [rings(bits) for bits in RINGS],
        "truncation": [truncation(bits, shift) for bits in RINGS for shift in (4, bits - 1)],
        "xor_shares": xor_shares.vectors(),
        "comparison": [comparison(bits) for bits in RINGS],
        "samplers": samplers.vectors(),
        "calibration": samplers.calibration(),
        "gaussian_curve": gaussian.points(),
        "gaussian_calibration": gaussian.calibrations(),
        "accounting": accounting.vectors(),
        "ledgers": ledgers.vectors(),
        "lattice": lattice.vectors(),
        "lattice_products": lattice_products.vectors(),
        "join": join.vectors(),
    }
    for name, cases in files.items():
        lines = ",\n".join(json.dumps(case) for case in cases)
        (folder / f"{name}.json").write_text(f"[\n{lines}\n]\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent)
