"""Private training on Flower: `mod` for a `ClientApp`, and `Private` around a strategy. It needs the extra `flower`."""

from .client import mod
from .updates import reply
from .strategy import Private

__all__ = ["Private", "mod", "reply"]
