"""No text that a run was trained on is scored as held out, and no score hides its split."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import gymnasium as gym
import pytest
from typer.testing import CliRunner

import loregym
from loregym.cli import app
from loregym.corpora import load_corpus, write_textee
from loregym.envs.events.single import ExtractionEnv
from loregym.envs.nethack.bandit import CorpseBanditEnv

ENV = "EventDetection-v0"
TINY = {"steps": 256, "n_envs": 16, "checkpoints": 2, "net_arch": [4]}
WINDOWS = load_corpus().windows("train")
RELEASE = Path(__file__).parents[1] / "releases" / "0.3.0"


def articles(name, first, count):
    """Documents of five sentences each."""
    return [
        replace(window, id=f"{name}{i}", doc_id=f"{name}{i // 5}")
        for i, window in enumerate(WINDOWS[first : first + 5 * count])
    ]


def write_corpus(folder, **splits):
    for split, windows in splits.items():
        write_textee(folder / f"{split}.jsonl", windows)
    return folder


def train(folder, corpus, env=ENV, **choices):
    arguments = {"corpus": corpus, "encoder": "lexical"} if corpus else {"encoder": "lexical"}
    choices |= {"agent": "ppo", "reward": "env", "settings": TINY, "env_arguments": arguments}
    return loregym.train(env, folder, **choices)


def stop(done, total, checkpoint):
    if checkpoint:
        raise KeyboardInterrupt


@pytest.fixture
def corpus(tmp_path):
    splits = {"train": articles("a", 0, 8), "dev": articles("b", 100, 2)}
    return write_corpus(tmp_path / "corpus", test=articles("c", 200, 2), **splits)


def test_renamed_training_text_is_refused_even_once_the_corpus_is_gone(corpus, tmp_path):
    train(tmp_path / "run", corpus)
    shutil.rmtree(corpus)
    splits = {"train": articles("x", 300, 2), "dev": articles("y", 400, 2)}
    test = articles("renamed", 0, 2) + articles("z", 500, 1)
    other = write_corpus(tmp_path / "other", test=test, **splits)
    with pytest.raises(loregym.LoregymError, match=r"trained on 10 of the 15 windows.*'renamed0'"):
        loregym.evaluate(tmp_path / "run", corpus=other, split="test")
    assert "unverified" not in loregym.evaluate(tmp_path / "run", corpus=other, split="dev")


def test_a_copy_added_to_the_runs_own_test_split_is_refused(corpus, tmp_path):
    train(tmp_path / "run", corpus)
    write_corpus(corpus, test=articles("c", 200, 2) + articles("copy", 5, 1))
    with pytest.raises(loregym.LoregymError, match="trained on 5 of the 15 windows"):
        loregym.evaluate(tmp_path / "run", split="test")


def test_a_run_does_not_resume_on_a_changed_dev_set(corpus, tmp_path):
    with pytest.raises(KeyboardInterrupt):
        train(tmp_path / "run", corpus, progress=stop)
    write_corpus(corpus, dev=articles("b", 100, 3))
    with pytest.raises(loregym.LoregymError, match="dev data has changed"):
        train(tmp_path / "run", corpus, resume=True)
    write_corpus(corpus, dev=articles("b", 100, 2), test=articles("c", 200, 3))
    assert len(train(tmp_path / "run", corpus, resume=True)) == 2


def test_resuming_replaces_a_lost_best_checkpoint_by_the_last(corpus, tmp_path):
    last = train(tmp_path / "run", corpus)[-1]
    (tmp_path / "run" / "best.safetensors").unlink()
    with pytest.raises(loregym.LoregymError, match=r"best.safetensors is missing.*--resume"):
        loregym.evaluate(tmp_path / "run")
    train(tmp_path / "run", corpus, resume=True)
    assert loregym.evaluate(tmp_path / "run")["TC"]["f1"] == last.dev["TC"]


def test_a_bandit_run_is_not_scored_on_a_split_that_holds_its_monsters(tmp_path):
    loregym.train("CorpseBandit-v0", tmp_path, settings=TINY | {"dev_episodes": 5})
    with pytest.raises(loregym.LoregymError, match="split_seed=1 is not held out"):
        loregym.evaluate(tmp_path, split="test", split_seed=1)


class TestRunOfFormat1:
    @pytest.fixture(autouse=True)
    def stored(self, tmp_path, monkeypatch):
        for part in ("corpus", "runs/dqn"):
            shutil.copytree(RELEASE / part, tmp_path / part)
        monkeypatch.chdir(tmp_path)

    def move(self, old, new):
        for suffix in (".txt", ".ann"):
            Path(old + suffix).rename(new + suffix)

    def test_its_hashes_are_still_checked(self):
        self.move("corpus/train/1", "corpus/test/1")
        with pytest.raises(loregym.LoregymError, match="trained on 1 of the 6 windows"):
            loregym.evaluate("runs/dqn", split="test")

    def test_a_renamed_copy_in_another_corpus_is_found_through_its_own_corpus(self):
        shutil.copytree("corpus", "other")
        self.move("other/train/1", "other/test/renamed")
        with pytest.raises(loregym.LoregymError, match="trained on 1 of the 6 windows"):
            loregym.evaluate("runs/dqn", corpus="other", split="test")

    def test_the_score_says_where_they_cannot_vouch_for_it(self):
        self.move("corpus/train/1", "corpus/test/renamed")
        assert "renamed copy" in loregym.evaluate("runs/dqn", split="test")["unverified"]
        printed = CliRunner().invoke(app, ["evaluate", "runs/dqn", "--split", "test"])
        assert "Not verified as held out" in printed.stdout

    def test_the_score_counts_the_copies_that_its_own_corpus_has(self):
        for suffix in (".txt", ".ann"):
            shutil.copy(f"corpus/train/1{suffix}", f"corpus/test/copy{suffix}")
        scores = loregym.evaluate("runs/dqn", split="test")
        assert scores["unverified"].startswith("1 of these 6 windows are copies")


class Subclass(ExtractionEnv):
    pass


class BanditSubclass(CorpseBanditEnv):
    pass


class Wrapped(gym.Wrapper):
    metadata = ExtractionEnv.metadata

    def __init__(self, **arguments):
        super().__init__(ExtractionEnv(**arguments))


def factory(**arguments):
    return gym.wrappers.RecordEpisodeStatistics(gym.make("EventExtraction-v0", **arguments))


def deaf(**arguments):
    return ExtractionEnv()


def deaf_bandit(**arguments):
    return CorpseBanditEnv()


def fixed():
    return ExtractionEnv()


@pytest.fixture
def register():
    def add(entry_point, **spec):
        gym.register("Mine-v0", entry_point, **spec)
        return "Mine-v0"

    yield add
    del gym.registry["Mine-v0"]


@pytest.mark.parametrize("entry_point", [Subclass, Wrapped, factory])
def test_a_subclass_or_wrapper_is_scored_on_the_split_asked_for(register, corpus, entry_point):
    scores = loregym.evaluate("expert", register(entry_point), corpus=corpus, split="test")
    events = sum(len(window.events) for window in WINDOWS[200:210])
    assert (scores["TC"]["gold"], scores["TC"]["matched"]) == (events, events)


def test_a_subclass_of_the_bandit_is_tested_on_held_out_monsters(register):
    def first(observation):
        seen.append(observation.tobytes())
        return 0

    seen = []
    for env in (register(BanditSubclass), "CorpseBandit-v0"):
        loregym.evaluate(first, env, split="test", episodes=20, representation="one_hot")
    assert seen[:20] == seen[20:]


@pytest.mark.parametrize(
    ("entry_point", "spec", "named"),
    [
        (deaf, {}, "plays its train split"),
        (deaf_bandit, {}, "plays its train split"),
        (fixed, {}, "must pass its keyword arguments on"),
        (Subclass, {"max_episode_steps": 3}, "cut episodes short"),
    ],
)
def test_an_env_that_does_not_play_the_split_is_refused(register, entry_point, spec, named):
    with pytest.raises(loregym.LoregymError, match=named):
        loregym.evaluate("random", register(entry_point, **spec), split="test", episodes=5)


def test_an_id_keeps_its_own_corpus_and_goal_in_a_run(register, corpus, tmp_path):
    env = register(Subclass, kwargs={"corpus": str(corpus), "goal": "triggers"})
    assert list(train(tmp_path / "run", None, env)[0].dev) == ["TC"]
    config = json.loads((tmp_path / "run" / "run.json").read_text())
    assert (config["env_arguments"]["corpus"], config["goal"]) == (str(corpus), "triggers")
    assert loregym.evaluate(tmp_path / "run")["TC"]["gold"] == sum(
        len(window.events) for window in WINDOWS[100:110]
    )


def test_an_id_that_is_fixed_to_the_test_split_is_not_trained_on(register, corpus, tmp_path):
    with pytest.raises(loregym.LoregymError, match="nothing held out"):
        train(tmp_path / "run", corpus, register(Subclass, kwargs={"split": "test"}))


def test_an_env_in_place_of_its_id_is_refused():
    with pytest.raises(loregym.LoregymError, match="id, such as 'CorpseBandit-v0'"):
        loregym.evaluate("random", gym.make("CorpseBandit-v0"))


def test_a_subclass_that_reads_its_own_corpus_is_checked_too(register, corpus, tmp_path):
    train(tmp_path / "run", corpus)
    splits = {"train": articles("x", 300, 2), "dev": articles("y", 400, 2)}
    other = write_corpus(tmp_path / "other", test=articles("renamed", 0, 2), **splits)

    def on_other(**arguments):
        return ExtractionEnv(**arguments | {"corpus": other, "goal": "triggers"})

    with pytest.raises(loregym.LoregymError, match="trained on 10 of the 10 windows"):
        loregym.evaluate(tmp_path / "run", register(on_other), split="test")


def test_a_run_is_scored_on_the_corpus_of_the_id_that_is_named(register, corpus, tmp_path):
    train(tmp_path / "run", corpus)
    env = register(Subclass, kwargs={"goal": "triggers", "corpus": "embedded"})
    assert loregym.evaluate(tmp_path / "run", env)["TC"]["gold"] == 194


class OtherMonsters(CorpseBanditEnv):
    def __init__(self, split_seed=5, **arguments):
        super().__init__(split_seed=split_seed, **arguments)


@pytest.mark.parametrize(
    ("entry_point", "arguments"), [(OtherMonsters, {}), (BanditSubclass, {"split_seed": 5})]
)
def test_a_split_seed_counts_wherever_it_was_set(register, tmp_path, entry_point, arguments):
    env = register(entry_point, kwargs=arguments)
    settings = TINY | {"dev_episodes": 5}
    loregym.train("CorpseBandit-v0", tmp_path / "stock", settings=settings)
    with pytest.raises(loregym.LoregymError, match="split_seed=5 is not held out"):
        loregym.evaluate(tmp_path / "stock", env, split="test")

    loregym.train(env, tmp_path / "mine", settings=settings)
    on_mine = loregym.evaluate(tmp_path / "mine", split="test", episodes=100)
    on_stock = loregym.evaluate(tmp_path / "mine", "CorpseBandit-v0", split="test", episodes=100)
    assert on_mine == on_stock


def test_the_return_under_a_gail_wrapper_is_the_envs_own(register):
    def rewarded(**arguments):
        return loregym.wrappers.GAILReward(CorpseBanditEnv(**arguments))

    assert loregym.evaluate("expert", register(rewarded), episodes=20)["return"] == 1
