"""From entries to a leaderboard: checking their evidence, ranking them, and the three files."""
