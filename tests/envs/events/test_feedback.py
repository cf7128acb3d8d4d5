import gymnasium as gym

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
