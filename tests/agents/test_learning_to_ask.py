"""PPO and DQN learn to ask where only an answer can tell."""

import pytest

import loregym
from loregym import LoregymError

SMALL = {"n_envs": 64, "checkpoints": 1, "net_arch": [64], "batch_size": 128, "action_bonus": {}}
EXPLORING = {"ppo": {"query_weight": 0.3}, "dqn": {"forced_query": 0.2, "forced_query_end": 0.8}}


@pytest.mark.slow
@pytest.mark.parametrize("agent", ["ppo", "dqn"])
def test_they_ask_about_the_ambiguous_verb(ambiguous, tmp_path, agent):
    """An agent that takes each "saw" for a Hire scores 89, and one that takes none 86."""
    settings = SMALL | EXPLORING[agent] | {"steps": 65_536, "learning_rate": [5e-3, 1e-3]}
    arguments = {"corpus": ambiguous, "encoder": "lexical"}
    options = {"agent": agent, "env_arguments": arguments, "settings": settings}
    loregym.train("EventExtractionQuery-v0", tmp_path, **options)
    scores = loregym.evaluate(tmp_path, split="test")
    assert scores["TC"]["f1"] >= 95
    assert 0.2 < scores["questions_per_sentence"] < 2
    with pytest.raises(LoregymError, match="learned to ask an oracle"):
        loregym.load_extractor(tmp_path)
