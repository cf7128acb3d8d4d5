"""Agents that encode a window once and score its decisions in batches, with their one trainer."""
