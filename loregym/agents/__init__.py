"""The agents: SB3 models, extractors and scripted baselines. `table.py` lists them all."""
