import gymnasium as gym
import numpy as np
import pytest

import loregym
from loregym.corpora import Argument, Event, Span, Window
from loregym.corpora.formats.textee import write_textee


def test_the_role_tag_after_a_wrong_one_teaches_no_discriminator(tmp_path):
    event = Event(Span(0, 1), "Hire", (Argument(Span(2, 4), "Employee"),))
    window = Window("w", "d", ("hired", "today", "Ada", "Li", "."), (), (event,))
    write_textee(tmp_path / "train.jsonl", [window])
    env = gym.make("ArgumentExtraction-v0", corpus=str(tmp_path), split="all").unwrapped
    env.reset(seed=0)
    teaching = []
    for name in ("none", "B-role:Employee", "B-role:Employee", "I-role:Employee", "none"):
        teaching.append(env.teaches_discriminator())
        env.step(env.action_names.index(name))
    assert teaching == [True, True, False, True, True]


@pytest.mark.parametrize("n_envs", [1, 2])
@pytest.mark.parametrize(
    ("marks", "expected"),
    [
        (lambda expert: expert, [1.0, None]),
        (lambda expert: 0 * expert, [0.0, None]),
        (lambda expert: expert * (expert < 4), [2 / 3, None]),  # the trigger, but not its argument
    ],
)
def test_success_is_the_f1_and_leaves_out_a_rightly_empty_window(marks, expected, n_envs, tmp_path):
    event = Event(Span(0, 1), "Hire", (Argument(Span(1, 2), "Employee"),))
    full = Window("full", "d", ("hired", "Ada"), (), (event,))
    write_textee(tmp_path / "train.jsonl", [full, Window("empty", "d", ("it", "rains"))])
    envs = loregym.make_vec_env(
        "EventExtraction-v0", n_envs, corpus=str(tmp_path), split="all", shuffle=False
    )
    envs.reset()
    success = {}
    while len(success) < 2:
        *_, infos = envs.step(marks(np.array(envs.env_method("expert_action"))))
        for info in infos:
            if "window_id" in info:
                success[info["window_id"]] = info.get("is_success")
    assert [success["full"], success["empty"]] == expected
