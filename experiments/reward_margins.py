"""The data of Zhang and Ji's Figure 7: what right and wrong event types earn during training."""

import shutil
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import load_file

from loregym.agents.extractors.trainer import Trainer
from loregym.agents.interfaces import load_agent
from loregym.envs.events.decisions import Kind
from loregym.envs.registry import make_envs
from loregym.runs.folder import RunFolder
from loregym.runs.history import CurvePoint
from loregym.wrappers.objective import gail_reward

WINDOWS = 800
BATCH = 50
# A trigger is "often mistaken" if its type is wrong after each of this many first epochs.
FIRST_EPOCHS = 3


def keep_epoch(folder: Path, point: CurvePoint) -> None:
    """Copy a run's latest checkpoint, which the next epoch would replace."""
    shutil.copy(folder / "checkpoint.safetensors", folder / f"epoch-{point.steps:012}.safetensors")


def reward_margins(folder: Path) -> dict[str, Any]:
    """Return each epoch's mean reward for a gold trigger's type and for its likeliest wrong one."""
    config = RunFolder(folder).config()
    envs = make_envs(config.env, 1, **config.env_arguments)
    trainer = load_agent(config.agent).learner(config, envs)
    assert isinstance(trainer, Trainer)
    drawn = np.random.default_rng(0).permutation(len(trainer.windows))[:WINDOWS].tolist()
    indices = [index for index in drawn if trainer.windows[index].events]
    indices.sort(key=lambda index: len(trainer.texts[index].tokens))
    batches = [indices[start : start + BATCH] for start in range(0, len(indices), BATCH)]

    epochs = []
    for path in sorted(folder.glob("epoch-*.safetensors")):
        trainer.restore(load_file(path))
        epochs.append(np.hstack([_probe(trainer, batch) for batch in batches]))
    mistaken, right, wrong = np.stack(epochs, 1)  # each (epochs, triggers)
    groups = {
        "often mistaken": mistaken[:FIRST_EPOCHS].all(0),
        "never mistaken": ~mistaken.any(0),
    }
    return {
        name: {
            "count": int(in_group.sum()),
            "right": right[:, in_group].mean(1).tolist(),
            "wrong": wrong[:, in_group].mean(1).tolist(),
        }
        for name, in_group in groups.items()
        if in_group.any()
    }


@torch.no_grad()
def _probe(trainer: Trainer, indices: list[int]) -> np.ndarray:
    """Return whether the agent mistakes each gold trigger's type, and the two rewards.

    The shape is (3, triggers).
    """
    assert trainer.discriminator is not None
    trainer.discriminator.eval()
    network = trainer.policy.network.eval()
    rollouts = trainer.demonstrations(indices)
    labelled = trainer.label(indices, rollouts)
    [types] = [batch for batch, _ in labelled if batch.decisions.kind is Kind.TYPE]

    encoding = network.encode([trainer.texts[index] for index in indices])
    all_scores = network.scores(encoding, types.decisions, types.previous).cpu()
    scores = np.where(types.legal, all_scores, -np.inf)  # (decisions, actions)
    [logits] = trainer.discriminator_logits(indices, rollouts, [types])
    rewards = gail_reward(logits).cpu().numpy()  # (decisions, actions)

    rows = np.arange(len(scores))
    mistaken = scores.argmax(1) != types.actions
    scores[rows, types.actions] = -np.inf
    likeliest_wrong = scores.argmax(1)
    figures = np.stack((mistaken, rewards[rows, types.actions], rewards[rows, likeliest_wrong]))
    is_first_type = types.decisions.earlier == 0
    return figures[:, is_first_type]
