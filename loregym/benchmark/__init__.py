"""Suites of tasks, the runner that turns them into entries, and the leaderboard."""
