"""Event extraction as a decision process. `process.py` defines it; the other modules serve it to agents."""
