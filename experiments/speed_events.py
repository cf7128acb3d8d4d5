"""Steps a second of the extraction env, as a multiple of one CartPole's, timed in turns in one process.

python experiments/speed_events.py [CORPUS ...]
"""

import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path

import gymnasium as gym
import numpy as np

import loregym
from loregym.storage import write_json

ENV, BATCH, ROUNDS = "EventExtraction-v0", 256, 15
RNG = np.random.default_rng(0)
# Each maps masks (envs, actions) and the expert's actions to actions. Choosing them is not timed.
POLICIES = {
    "any action": lambda masks, expert: RNG.integers(masks.shape[1], size=len(masks)),
    "legal action": lambda masks, expert: (RNG.random(masks.shape) * masks).argmax(1),
    "expert": lambda masks, expert: expert,
}


def cartpole_rate(env: gym.Env, steps: int = 5000) -> float:
    actions = RNG.integers(2, size=steps).tolist()
    started = time.process_time()
    for action in actions:
        if any(env.step(action)[2:4]):
            env.reset()
    return steps / (time.process_time() - started)


def interfaces(corpus: str) -> dict[str, tuple[Callable, Callable, int]]:
    """For each way in: a step with its resets, a way to ask the envs, and the steps in a round."""
    env = gym.make(ENV, corpus=corpus)
    envs = gym.make_vec(ENV, BATCH, corpus=corpus)
    venv = loregym.make_vec_env(ENV, BATCH, seed=0, corpus=corpus)
    env.reset(seed=0), envs.reset(seed=0), venv.reset()
    return {
        "gym.make": (
            lambda a: env.step(a[0])[2] and env.reset(),
            lambda name: [env.get_wrapper_attr(name)()],
            1000,
        ),
        "gym.make_vec": (envs.step, envs.call, 100),
        "make_vec_env": (venv.step, venv.env_method, 100),
    }


def rate(step: Callable, ask: Callable, steps: int, policy: Callable) -> float:
    spent = 0.0
    for _ in range(steps):
        actions = policy(np.array(ask("action_masks")), np.array(ask("expert_action")))
        started = time.process_time()
        step(actions)
        spent += time.process_time() - started
    return steps * len(actions) / spent


def main(corpora: list[str]) -> None:
    cartpole = gym.make("CartPole-v1")
    cartpole.reset(seed=0)
    rows = []
    for corpus in corpora:
        for interface, timed in interfaces(corpus).items():
            for name, policy in POLICIES.items():
                pairs = [(rate(*timed, policy), cartpole_rate(cartpole)) for _ in range(ROUNDS)]
                # Over all the time spent, so that the garbage collector's pauses count.
                own, peer = map(statistics.harmonic_mean, zip(*pairs, strict=True))
                ratios = sorted(round(one / other, 2) for one, other in pairs)
                rows.append(
                    {"corpus": corpus, "interface": interface, "policy": name, "steps_per_second": round(own)}
                    | {"times_cartpole": round(own / peer, 2), "range": [ratios[0], ratios[-1]]}
                )
                print(*rows[-1].values(), sep="\t", flush=True)
    write_json(Path(__file__).parent / "results" / "speed_events.json", rows)


if __name__ == "__main__":
    main(sys.argv[1:] or ["embedded", "phee"])
