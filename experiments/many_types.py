"""Peak memory of training on a made-up corpus with many labels.

    python experiments/many_types.py AGENT MIX [LABELS]

AGENT is ppo, dqn, transformer or paper. MIX says what the labels are: events, entities, roles, or
mixed. The settings are the defaults, with the lexical encoder and a short run that fills every
buffer.
"""

import random
import resource
import sys
import tempfile
import time
from pathlib import Path

import loregym
from loregym.corpora import Argument, Entity, Event, Span, Window
from loregym.corpora.formats.textee import write_textee

TOKENS = 25  # in a window
SHORT_RUNS = {
    "ppo": {"steps": 10_240, "checkpoints": 1},
    "dqn": {"steps": 34_816, "checkpoints": 1},
    "transformer": {"epochs": 1, "gail.head_start": 1},
    "paper": {"epochs": 1, "gail.head_start": 1},
}


def label_counts(mix: str, labels: int) -> tuple[int, int, int]:
    """Return how many event types, entity types and roles there are."""
    most = labels - 8
    third = labels // 3
    return {
        "events": (most, 4, 4),
        "entities": (4, most, 4),
        "roles": (4, 4, most),
        "mixed": (labels - 2 * third, third, third),
    }[mix]


def window(number: int, name: str, mix: str, labels: int) -> Window:
    """Make a window with one trigger and two arguments. Windows take the labels in turn."""
    events, entities, roles = label_counts(mix, labels)
    rng = random.Random(name)
    tokens = [f"w{rng.randrange(500)}" for _ in range(TOKENS)]
    spans = (Span(2, 4), Span(9, 10))
    trigger = Span(6, 7)
    tokens[trigger.start] = f"verb{number % events}"
    mentions = [Entity(span, f"E{(2 * number + i) % entities}") for i, span in enumerate(spans)]
    arguments = [Argument(span, f"R{(2 * number + i) % roles}") for i, span in enumerate(spans)]
    if mix in ("roles", "mixed"):  # An argument that is no entity makes the env tag the roles.
        arguments[1] = arguments[1]._replace(span=Span(12, 15))
    found = [Event(trigger, f"T{number % events}", tuple(arguments))]
    if number == 0:  # A trigger may have several types.
        found.append(Event(trigger, "T1"))
    return Window(name, name, tuple(tokens), tuple(mentions), tuple(found))


def main(agent: str, mix: str, count: str = "2000") -> None:
    """Train the agent on a corpus with `count` labels, and print what that cost."""
    labels = int(count)
    with tempfile.TemporaryDirectory() as corpus, tempfile.TemporaryDirectory() as run:
        for split, size in (("train", labels), ("dev", 200), ("test", 1)):
            windows = [window(i, f"{split}{i}", mix, labels) for i in range(size)]
            write_textee(Path(corpus, f"{split}.jsonl"), windows)
        arguments = {"corpus": corpus, "encoder": "lexical"}
        settings = SHORT_RUNS[agent]
        loregym.train(
            "EventExtraction-v0", run, agent=agent, env_arguments=arguments, settings=settings
        )
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024  # Linux counts in KB.
    print(f"{agent}, {labels} {mix}: {megabytes} MB, {time.process_time():.0f} CPU seconds")


if __name__ == "__main__":
    main(*sys.argv[1:])
