"""The old place of `Confidences`, until its importers name the new one."""

from loregym.agents.confidence import Confidences

__all__ = ["Confidences"]
