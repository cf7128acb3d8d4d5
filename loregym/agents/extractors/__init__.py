"""Extractors are agents that encode a window once and then score its decisions in batches.

Start at `network.py`, which says what a network must do. `transformer.py` and `paper.py` are the
two networks. `extractor.py` plays one, `trainer.py` trains it, and `agent.py` joins them to the
table of agents.
"""
