"""PPO and DQN on the embedded corpus, with questions to a true annotator and without.

python experiments/asking_sb3.py [ROW ...]
"""

import sys

from study import RUNS, Study, print_row, row_of, spread

SEEDS = 3
# The rivals that cannot ask get the network and the features of those that can.
ALIKE = {"checkpoints": 2, "features": "token_focus", "context_scale": 0.6, "flag_scale": 3.0}
ASKING = {
    "PPO": row_of("embedded-query", "ppo-env", SEEDS),
    "DQN": row_of("embedded-query", "dqn-env", SEEDS),
}
SILENT = {
    "PPO, no questions": row_of("embedded", "ppo-env", SEEDS, "alike", **ALIKE),
    "DQN, no questions": row_of("embedded", "dqn-env", SEEDS, "alike", **ALIKE),
}


def print_table(results: dict) -> None:
    """Print each row's F1 and questions on test."""
    print_row("agent", "TC", "AC", "questions per sentence", "CPU seconds")
    for row in sorted(results):
        runs = results[row].values()
        scores = [spread((run["test"][name] for run in runs), 1) for name in ("TC", "AC")]
        questions = spread(run["test"].get("questions_per_sentence", 0) for run in runs)
        print_row(row, *scores, questions, spread((run["cpu_seconds"] for run in runs), 0))


if __name__ == "__main__":
    study = Study("asking_sb3")
    chosen = sys.argv[1:] or [*ASKING, *SILENT]
    study.run({row: ASKING[row] for row in chosen if row in ASKING})
    study.run({row: SILENT[row] for row in chosen if row in SILENT}, RUNS)
    print_table(study.results())
