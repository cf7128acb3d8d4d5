"""The training loop, with its checkpoints and learning curves."""
