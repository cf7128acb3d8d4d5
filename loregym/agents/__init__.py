"""SB3 agents, their tuned settings, and scripted baselines."""
