"""The data of Zhang and Ji's Figure 7: what right and wrong event types earn as training goes on."""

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
from loregym.runs.history import Checkpoint
from loregym.wrappers.objective import gail_reward

WINDOWS, BATCH = 800, 50
STUBBORN = (
    3  # The agent keeps getting a trigger wrong if it does so after each of this many first epochs.
)


def keep_epoch(folder: Path, point: Checkpoint) -> None:
    shutil.copy(folder / "checkpoint.safetensors", folder / f"epoch-{point.steps:012}.safetensors")


def reward_margins(folder: Path) -> dict[str, Any]:
    """By epoch, the mean reward of a gold trigger's type, and of the wrong type that the agent likes best."""
    config = RunFolder(folder).config()
    envs = make_envs(config.env, 1, **config.env_arguments)
    trainer = load_agent(config.agent).learner(config, envs)
    assert isinstance(trainer, Trainer)
    drawn = np.random.default_rng(0).permutation(len(trainer.windows))[:WINDOWS].tolist()
    chosen = sorted(
        (i for i in drawn if trainer.windows[i].events), key=lambda i: len(trainer.texts[i].tokens)
    )
    epochs = []
    for path in sorted(folder.glob("epoch-*.safetensors")):
        trainer.restore(load_file(path))
        epochs.append(
            np.hstack(
                [_probe(trainer, chosen[i : i + BATCH]) for i in range(0, len(chosen), BATCH)]
            )
        )
    mistaken, right, wrong = np.stack(epochs, 1)  # each (epochs, triggers)
    groups = {"often mistaken": mistaken[:STUBBORN].all(0), "never mistaken": ~mistaken.any(0)}
    return {
        name: {
            "count": int(own.sum()),
            "right": right[:, own].mean(1).tolist(),
            "wrong": wrong[:, own].mean(1).tolist(),
        }
        for name, own in groups.items()
        if own.any()
    }


@torch.no_grad()
def _probe(trainer: Trainer, batch: list[int]) -> np.ndarray:
    """For each gold trigger: whether the agent mistakes its type, and the two rewards."""
    assert trainer.discriminator is not None
    network, played = trainer.policy.network.eval(), trainer.demonstrations(batch)
    trainer.discriminator.eval()
    (types,) = (
        typed for typed, _ in trainer.label(batch, played) if typed.decisions.kind is Kind.TYPE
    )
    reading = network.read([trainer.texts[i] for i in batch])
    scores = np.where(
        types.legal, network.scores(reading, types.decisions, types.previous).cpu(), -np.inf
    )
    paid, each = (
        gail_reward(trainer.discriminator_logits(batch, played, [types])[0]).cpu().numpy(),
        np.arange(len(scores)),
    )
    mistaken = scores.argmax(1) != types.actions
    scores[each, types.actions] = -np.inf
    first_type = types.decisions.earlier == 0
    return np.stack((mistaken, paid[each, types.actions], paid[each, scores.argmax(1)]))[
        :, first_type
    ]
