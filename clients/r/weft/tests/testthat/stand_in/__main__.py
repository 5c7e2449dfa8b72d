"""A stand-in for Opal or Armadillo, on loopback. It prints its port, and serves until its input closes."""

import json
import sys
from threading import Thread

from armadillo import Armadillo
from opal import Opal
from web import listen

kind, state = sys.argv[1:]
server = listen({"opal": Opal, "armadillo": Armadillo}[kind](json.loads(state)))
Thread(target=server.serve_forever, daemon=True).start()
print(server.server_port, flush=True)
sys.stdin.read()
