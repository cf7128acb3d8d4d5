"""What right and wrong event types earn from the discriminator of `--agent paper`.

`reward_margins` gives the data of Zhang and Ji's Figure 7. As a script, this prints what CG's
rarest types earn after the discriminator's head start, with and without its shortcut:

OMP_NUM_THREADS=1 python experiments/reward_margins.py
"""

import shutil
from pathlib import Path
from typing import Any

import numpy as np
import torch
from rare_types import SHARES, rarest_types
from safetensors.torch import load_file
from study import print_row

from loregym.agents.extractors.trainer import Trainer
from loregym.agents.interfaces import load_agent
from loregym.envs.events.decisions import Kind
from loregym.envs.registry import make_envs
from loregym.runs.config import RunConfig
from loregym.runs.folder import RunFolder
from loregym.runs.history import CurvePoint
from loregym.training.configuration import Request, new_config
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
    trainer = _new_trainer(RunFolder(folder).config())
    drawn = np.random.default_rng(0).permutation(len(trainer.windows))[:WINDOWS].tolist()
    indices = [index for index in drawn if trainer.windows[index].events]
    indices.sort(key=lambda index: len(trainer.texts[index].tokens))
    batches = [indices[start : start + BATCH] for start in range(0, len(indices), BATCH)]

    epochs = []
    for path in sorted(folder.glob("epoch-*.safetensors")):
        trainer.restore(load_file(path))
        epochs.append(np.hstack([_probe(trainer, batch) for batch in batches]))
    mistaken, right, wrong, _ = np.stack(epochs, 1)  # each (epochs, triggers)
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


def print_rarest_rewards() -> None:
    """Print the reward for the right type, on the training triggers of the rarest types."""
    print_row("shortcut", "triggers", "with a reward over 0", "mean reward")
    for shortcut in (False, True):
        request = Request(
            "EventExtraction-v0",
            agent="paper",
            reward="gail",
            env_arguments={"corpus": "cg2013", "gold_entities": True},
            settings={"gail.shortcut": shortcut},
        )
        trainer = _new_trainer(new_config(request))
        trainer.pretrain_discriminator()
        types = rarest_types(trainer.windows, SHARES["rarest"])
        indices = [
            index
            for index, window in enumerate(trainer.windows)
            if any(event.type in types for event in window.events)
        ]
        _, right, _, actions = _probe(trainer, indices)
        rewards = right[np.isin(actions, [trainer.policy.process.types[name] for name in types])]
        print_row(shortcut, len(rewards), (rewards > 0).sum(), f"{rewards.mean():.2f}")


def _new_trainer(config: RunConfig) -> Trainer:
    envs = make_envs(config.env, 1, **config.env_arguments)
    trainer = load_agent(config.agent).learner(config, envs)
    assert isinstance(trainer, Trainer)
    return trainer


@torch.no_grad()
def _probe(trainer: Trainer, indices: list[int]) -> np.ndarray:
    """Return whether the agent mistakes each gold trigger's type, the two rewards and that type.

    The shape is (4, triggers).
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
    right = rewards[rows, types.actions]
    wrong = rewards[rows, likeliest_wrong]
    figures = np.stack((mistaken, right, wrong, types.actions))
    is_first_type = types.decisions.earlier == 0
    return figures[:, is_first_type]


if __name__ == "__main__":
    print_rarest_rewards()
