"""The agent `asker`, which decides what to ask about a trained extractor's events.

`rules.py` has the learned rule and its rivals, and `beliefs.py` what the learned rule learns.
`tuning.py` fits a rule to held-out windows, `readings.py` caches the extractor's candidates, and
`policy.py` plays a rule in the env.
"""
