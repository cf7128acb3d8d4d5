"""PPO and DQN on PHEE's first split, from the GAIL reward alone and from the env's own.

loregym corpus get phee
OMP_NUM_THREADS=1 python experiments/events_phee.py [ROW ...]
"""

import sys

from study import Study, print_row, spread

from loregym.corpora.scoring import METRICS

SEEDS = range(3)
ROWS = ("ppo gail", "dqn gail", "ppo env", "dqn env")

if __name__ == "__main__":
    study = Study("events_phee")
    for row in sys.argv[1:] or ROWS:
        agent, reward = row.split()
        for seed in SEEDS:
            choices = {"agent": agent, "reward": reward, "env_arguments": {"corpus": "phee"}}
            study.run(row, seed, "EventExtraction-v0", {"test": {"split": "test"}}, **choices)

    print_row("agent, reward", *METRICS, "lowest TC, AC", "seconds")
    for row, seeds in study.results().items():
        scores = {metric: [run["test"][metric]["f1"] for run in seeds.values()] for metric in METRICS}
        lowest = f"{min(scores['TC']):.1f}, {min(scores['AC']):.1f}"
        seconds = spread((run["seconds"] for run in seeds.values()), 0)
        print_row(row, *(spread(values, 1) for values in scores.values()), lowest, seconds)
