"""Flower's nodes in memory. Each gets a copy of its message."""

import copy
import os

os.environ |= {"FLWR_TELEMETRY_ENABLED": "0", "FLWR_DISABLE_UPDATE_CHECK": "1"}

from flwr.app import Context, RecordDict
from flwr.supercore.task_identity import TaskIdentity

TaskIdentity.task_id = TaskIdentity.run_id = TaskIdentity.node_id = 1


class Grid:
    def __init__(self, app, homes, dropped=()):
        self.app, self.dropped, self.replies = app, dropped, []
        self.contexts = {
            node: Context(1, node, {"weft-home": str(home.path), "data": f"{home.path}.csv"}, RecordDict(), {})
            for node, home in enumerate(homes.values(), 10)
        }

    def get_node_ids(self):
        return list(self.contexts)

    def send_and_receive(self, messages, timeout=None):
        delivered = [copy.deepcopy(message) for message in messages if message.metadata.dst_node_id not in self.dropped]
        replies = [self.app(message, self.contexts[message.metadata.dst_node_id]) for message in delivered]
        self.replies += replies
        return replies
