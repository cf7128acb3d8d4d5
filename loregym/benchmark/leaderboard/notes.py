"""The note on a leaderboard's row: what the agent is, and all that it learned from."""

import re
from collections.abc import Mapping
from typing import Any

from loregym.agents.rewards import REWARDS
from loregym.agents.table import AGENTS
from loregym.benchmark.entries import Entry
from loregym.benchmark.jobs import FROM, MAX_NAME, learners
from loregym.errors import printable

# Up to these releases, flags from the gold capped the GAIL reward even under demonstrations.
_ALWAYS_GOLD_FLAGS = ("0.1.0", "0.2.0", "0.3.0")
_MAX_SUPERVISION = 120  # characters, since the settings that it quotes come from the entry


def describe_agent(entry: Entry) -> str:
    """Name the agent, where the row's name does not."""
    entrant = entry.job.entrant
    if entrant.kind == "predictions":
        return "a file of predictions"
    return "" if entrant.agent == entrant.name else entrant.agent[:MAX_NAME]


def describe_encoder(entry: Entry) -> str:
    """Name the encoder that an entry used, or return "" if none is known."""
    kind = entry.job.entrant.kind
    name = entry.job.env_arguments.get("encoder")
    if kind == "learner" and entry.trained:
        # An extractor's encoder is a setting. An SB3 agent's preset shows only in the weights.
        name = entry.trained.settings.get("encoder") or name or entry.trained.encoder_weights
        if not name and entry.data_hashes:  # It played on a corpus.
            name = "lexical"
    if not name or kind not in ("learner", "factory"):
        return ""
    without_hash = re.sub(r"(@[0-9a-f]{40}|#[0-9a-f]{8})$", "", str(name))
    return f"encoder {printable(without_hash[:MAX_NAME])}"


def describe_supervision(entry: Entry) -> str:
    """Say all that a built-in agent learned from. Of a user's agent, only its reward."""
    parts = [_describe_start(entry), _describe_training(entry), _describe_prompt(entry)]
    if entry.read_gold_rewards:
        parts.append("read each test step's reward, which comes from the gold")
    return "; ".join(filter(None, parts))


def _describe_start(entry: Entry) -> str:
    earlier = entry.trained.settings.get(FROM) if entry.trained else None
    return f"started from a run of {printable(str(earlier)[:MAX_NAME])}" if earlier else ""


def _describe_prompt(entry: Entry) -> str:
    record = entry.text_play
    if record is None:
        return ""
    if record.model is None:
        return "played in text"
    examples = f"{record.examples or 'none'} of the expert's replies on the training split"
    return f"{printable(record.model[:MAX_NAME])}, prompted with {examples}"


def _describe_training(entry: Entry) -> str:
    user_reward = entry.trained.user_reward if entry.trained else None
    if user_reward:
        return f"saw a reward of the user's own, {printable(user_reward[:MAX_NAME])}"
    if entry.job.entrant.kind != "learner" or not entry.trained:
        return ""
    settings = entry.trained.settings
    agent, reward = learners()[entry.job.entrant.agent]
    supervision = AGENTS[agent].supervision
    if supervision:
        return f"saw {printable(supervision(settings)[:_MAX_SUPERVISION])}, and no reward"
    saw = f"saw {REWARDS[reward].description}" if reward in REWARDS else f"saw the reward {reward}"
    of_answers = ", and yes-or-no answers about further text" if settings.get("answers") else ""
    reward_use = AGENTS[agent].reward_use
    if reward == "supervised" or reward_use is None:
        return saw + of_answers
    parts = [f"{saw} {reward_use(settings)}"]
    if reward == "gail":
        parts.append(_gail_sources(entry, settings))
    elif "tag_rule" in settings:  # An extractor is not taught roles under a false event.
        parts.append("with flags taken from the gold")
    if settings.get("cloning_updates") or settings.get("cloning_weight"):
        parts.append("which it also cloned")
    if settings.get("action_bonus"):
        parts.append("with a fixed bonus for some actions")
    if settings.get("forced_query"):
        parts.append("with forced queries")
    return ", ".join(parts) + of_answers


def _gail_sources(entry: Entry, settings: Mapping[str, Any]) -> str:
    is_recorded = bool(settings.get("demonstrations"))
    teacher = "recorded demonstrations" if is_recorded else "a live expert"
    gail = settings.get("gail")
    ignores_flags = isinstance(gail, dict) and gail.get("objective") == "paper"
    if is_recorded and entry.versions.get("loregym") not in _ALWAYS_GOLD_FLAGS:
        ignores_flags = True
    if ignores_flags or not entry.data_hashes:  # Only a corpus has gold.
        return f"from {teacher}"
    return f"from {teacher} and flags taken from the gold"
