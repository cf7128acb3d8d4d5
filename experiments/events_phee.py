"""PPO and DQN on PHEE's first split, from the GAIL reward alone and from the env's own.

Behaviour cloning and DAgger, on the same features and network, are their rivals.

loregym corpus get phee
python experiments/events_phee.py [ROW ...]
"""

import sys

from study import Study, print_row, row_of, spread

from loregym.corpora.scoring import METRICS

ROWS = ("ppo gail", "dqn gail", "bc", "dagger", "ppo env", "dqn env")
SEEDS = 3

if __name__ == "__main__":
    study = Study("events_phee")
    rows = sys.argv[1:] or ROWS
    for count in range(1, SEEDS + 1):  # Every row gets a seed before any gets its next.
        study.run({row: row_of("phee-1", row.replace(" ", "-"), count) for row in rows})

    print_row("agent, reward", *METRICS, "lowest TC, AC", "CPU seconds")
    for row, seeds in study.results().items():
        scores = {metric: [run["test"][metric] for run in seeds.values()] for metric in METRICS}
        lowest = f"{min(scores['TC']):.1f}, {min(scores['AC']):.1f}"
        seconds = spread((run["cpu_seconds"] for run in seeds.values()), 0)
        print_row(row, *(spread(values, 1) for values in scores.values()), lowest, seconds)
