"""`calibration.json`: the map from an agent's raw confidences to chances of being right.

It is beta calibration (Kull, Silva Filho and Flach, 2017): a logistic regression on log p and
-log(1 - p). An argument's also takes the log of its event's raw confidence.
"""

import math
from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import BaseModel, Field, NonNegativeInt

from loregym.agents.confidence import Confidences
from loregym.corpora.annotations import Argument, Entity, Event

MARGIN = 1e-4  # A raw confidence is kept this far from 0 and 1, where the logs are infinite.
MAX_WEIGHT = 100.0
IDENTITY = (0.0, 1.0, 1.0, 0.0)  # the weights that leave a confidence as it is

Weight = Annotated[float, Field(ge=-MAX_WEIGHT, le=MAX_WEIGHT)]


def features(raw: float, raw_event: float) -> tuple[float, float, float, float]:
    """Return the regression's inputs: 1, log p, -log(1 - p), and the log of the event's p."""
    raw = min(max(raw, MARGIN), 1 - MARGIN)
    return 1.0, math.log(raw), -math.log1p(-raw), math.log(max(raw_event, MARGIN))


class Calibrator(BaseModel, frozen=True, extra="forbid"):
    """The regression for one kind of prediction, such as events."""

    weights: tuple[Weight, Weight, Weight, Weight] = IDENTITY
    examples: NonNegativeInt = 0  # the predictions on dev that it was fitted to

    def __call__(self, raw: float, raw_event: float = 1.0) -> float:
        """Return the chance that a prediction with this raw confidence is right."""
        if not self.examples:
            return raw
        terms = zip(self.weights, features(raw, raw_event), strict=True)
        log_odds = sum(weight * feature for weight, feature in terms)
        return (1 + math.tanh(log_odds / 2)) / 2  # the sigmoid, in a form that cannot overflow


class Calibration(BaseModel, frozen=True, extra="forbid"):
    """A run's calibrators. By default they change nothing."""

    format: Literal[1] = 1
    events: Calibrator = Calibrator()
    arguments: Calibrator = Calibrator()
    triggers: Calibrator = Calibrator()
    entities: Calibrator = Calibrator()

    def apply(self, raw: Confidences) -> Confidences:
        """Return the calibrated form of an episode's confidences."""
        return _CalibratedConfidences(**vars(raw), calibration=self)


@dataclass(frozen=True, kw_only=True)
class _CalibratedConfidences(Confidences):
    calibration: Calibration

    def entity(self, entity: Entity) -> float:
        return self.calibration.entities(super().entity(entity))

    def trigger(self, event: Event) -> float:
        # The two are fitted apart, and an event cannot be right unless its trigger is.
        return max(self.calibration.triggers(super().trigger(event)), self.event(event))

    def event(self, event: Event) -> float:
        return self.calibration.events(super().event(event))

    def argument(self, event: Event, argument: Argument) -> float:
        return self.calibration.arguments(super().argument(event, argument), super().event(event))
