"""The last step of a run on a corpus: fitting its confidences to dev, and writing its report."""

import logging
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from loregym.agents.rollouts import Quantizable
from loregym.corpora.annotations import Window
from loregym.envs.family import TrainingData
from loregym.errors import LoregymError
from loregym.evaluation.reliability import METRIC_OF, Prediction, Verdict, reliability, verdicts
from loregym.markup import TEMPLATES
from loregym.runs.calibration import IDENTITY, MAX_WEIGHT, Calibration, Calibrator, features
from loregym.runs.config import RunConfig
from loregym.runs.folder import RunFolder
from loregym.runs.trained import TrainedAgent

# A normal prior on each weight, around `IDENTITY`. It keeps the fit finite when dev is all right or
# all wrong, and near the raw confidences when dev is tiny.
PRIOR_DEVIATIONS = (1.5, 1.0, 1.0, 1.0)
MIN_SLOPE = 0.01  # A higher raw confidence always gives a higher calibrated one.


def can_calibrate(config: RunConfig, data: TrainingData) -> bool:
    """Whether `extract` can play the run, and it has windows that it was not trained on."""
    return bool(data.dev) and data.goal != "arguments" and not config.changed_spaces


def calibrate(folder: RunFolder, dev: Sequence[Window]) -> None:
    """Fit the best checkpoint's confidences to dev, and store them with the run's report."""
    trained = TrainedAgent(folder.path)
    try:
        player = trained.text_player()
    except LoregymError as error:  # A plugin's agent need not read plain text.
        logging.getLogger("loregym").warning("The run is not calibrated: %s", error)
        return
    if isinstance(player, Quantizable):  # As in `extract`, whose confidences these are.
        player.set_int8(True)
    predictions = [Prediction.of(rollout) for rollout in player.play(dev)]
    judged = [verdict for prediction in predictions for verdict in verdicts(prediction)]
    subjects = ["events", "arguments", "triggers"]
    if not player.process.gold_entities:
        subjects.append("entities")
    calibration = Calibration.model_validate(
        {
            subject: fit([verdict for verdict in judged if verdict.subject == subject])
            for subject in subjects
        }
    )
    report = TEMPLATES.get_template("report.html").render(
        config=trained.config,
        windows=len(dev),
        subjects=reliability(predictions, calibration),
        metrics=METRIC_OF,
    )
    folder.save_calibration(calibration, report)


def fit(judged: Sequence[Verdict]) -> Calibrator:
    """Return the likeliest calibrator, given these raw confidences and which of them were right."""
    from scipy import optimize, special  # SciPy is slow to import.

    if not judged:
        return Calibrator()
    inputs = np.array([features(each.confidence, each.event_confidence) for each in judged])
    is_right = np.array([each.is_right for each in judged], float)
    precisions = 1 / np.square(PRIOR_DEVIATIONS)

    def loss_and_gradient(weights: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        log_odds = inputs @ weights
        shift = weights - IDENTITY
        cross_entropy = np.sum(np.logaddexp(0, log_odds) - is_right * log_odds)
        gradient = inputs.T @ (special.expit(log_odds) - is_right) + precisions * shift
        return cross_entropy + precisions @ shift**2 / 2, gradient

    bounds = optimize.Bounds([-MAX_WEIGHT, MIN_SLOPE, MIN_SLOPE, 0.0], MAX_WEIGHT)
    found = optimize.minimize(
        loss_and_gradient, IDENTITY, jac=True, method="L-BFGS-B", bounds=bounds
    )
    return Calibrator(weights=found.x.round(6).tolist(), examples=len(judged))
