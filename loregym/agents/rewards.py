"""The table of rewards that agents learn from. It imports none of them."""

from dataclasses import dataclass


@dataclass(frozen=True)
class RewardSpec:
    """One row of `REWARDS`. An agent takes the rewards that its own row in `AGENTS` names.

    `description` says what the learner saw, on the leaderboard. `wrapper` is the `module:name` of a
    function from an SB3 `VecEnv` and a `TrainingConfig` to a `VecEnv` that pays this reward. With
    it, `ppo` and `dqn` need no change to learn from the reward.
    """

    description: str
    wrapper: str | None = None


REWARDS = {
    "env": RewardSpec("the env's reward"),
    "gail": RewardSpec("the GAIL reward", "loregym.agents.sb3.learner:with_gail_reward"),
    "supervised": RewardSpec("the gold labels"),
}
