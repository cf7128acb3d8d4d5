"""Event extraction as a decision process, which `process.py` defines and the rest serve."""
