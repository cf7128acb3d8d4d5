"""PPO and DQN on PHEE's first split, from the GAIL reward alone and from the env's own.

loregym corpus get phee
python experiments/events_phee.py [ROW ...]
"""

import sys

from study import Study, print_row, row_of, spread

from loregym.corpora.scoring import METRICS

ROWS = ("ppo gail", "dqn gail", "ppo env", "dqn env")

if __name__ == "__main__":
    study = Study("events_phee")
    study.run({row: row_of("phee-1", row.replace(" ", "-"), 3) for row in sys.argv[1:] or ROWS})

    print_row("agent, reward", *METRICS, "lowest TC, AC", "CPU seconds")
    for row, seeds in study.results().items():
        scores = {metric: [run["test"][metric] for run in seeds.values()] for metric in METRICS}
        lowest = f"{min(scores['TC']):.1f}, {min(scores['AC']):.1f}"
        seconds = spread((run["cpu_seconds"] for run in seeds.values()), 0)
        print_row(row, *(spread(values, 1) for values in scores.values()), lowest, seconds)
