"""The one `train` and the one `evaluate` that the CLI and the experiments call."""
