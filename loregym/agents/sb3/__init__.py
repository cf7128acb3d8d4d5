"""The agents `ppo` and `dqn`, which are Stable-Baselines3 models with action masks."""
