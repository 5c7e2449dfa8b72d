"""Private training on Flower: `mod` for a `ClientApp`, and `Private` around a strategy. It needs the extra `flower`."""

from .client import mod
from .strategy import Private
from .updates import reply

__all__ = ["Private", "mod", "reply"]
