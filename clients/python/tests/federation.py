"""Two sites and some clients. A training's noise is fresh, so bounds on it are at least seven standard deviations wide."""

import weft
from support import make_sites

TRAINING = {"name": "test", "unit": "client", "rounds": 3, "clip": 1.0, "min_clients": 2, "arrays": {"w": [20, 30]}}
ANY_UNIT = {"units": ["client", "patient", "none"], "overlap": "none", "min_clients": 3}


def make_federation(folder, count, capacity=400, **fields):
    clients = {f"c{at}": weft.Home(folder / f"c{at}") for at in range(count)}
    pins = {name: {"key": home.init(name), "capacity": capacity} for name, home in clients.items()}
    charter, sites = make_sites(folder, clients=pins, **fields)
    for home in clients.values():
        home.adopt(charter)
    return charter, sites, clients


def run_round(federation, training, round, updates, **setting):
    """`updates` has one for each client."""
    charter, sites, clients = federation
    both = zip(clients.values(), updates, strict=True)
    messages = [weft.contribute(home, training, round, update, **setting) for home, update in both]
    return weft.collect(charter, training, round, messages, sites, **setting)
