"""`loregym record`, Minari's datasets, and which recordings a run may learn from."""

import json
import shutil
import sys
from dataclasses import replace
from pathlib import Path

import gymnasium as gym
import minari
import numpy as np
import pytest
from minari.data_collector import EpisodeBuffer
from typer.testing import CliRunner

import loregym
from loregym import LoregymError
from loregym.agents.sb3.recordings import run_demonstrations
from loregym.cli import app
from loregym.evaluation import recording
from loregym.training.configuration import Request, new_config
from loregym.wrappers import Demonstrations, GAILReward, VecGAILReward

EVENTS = "EventExtraction-v0"
BANDIT = "CorpseBandit-v0"
TINY = {"steps": 64, "n_envs": 2, "checkpoints": 1, "dev_episodes": 1, "net_arch": [4]}

pytestmark = pytest.mark.filterwarnings("ignore:.* is set to None")  # Minari asks for an author.


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "minari"))


def record(line):
    return CliRunner().invoke(app, ["record", *line.split()], catch_exceptions=False).stdout


def for_a_run(env_id, path, **arguments):
    request = Request(env_id, "bc", env_arguments=arguments, settings={"demonstrations": path})
    return run_demonstrations(new_config(request))


def collected(dataset_id, env, seeds):
    """A dataset as Minari's `DataCollector` leaves it by default: with seeds, and no infos."""
    buffers = []
    for seed in seeds:
        played = Demonstrations.record(env, 1, seed=seed)
        steps = len(played.actions)
        buffers.append(
            EpisodeBuffer(
                seed=seed,
                observations=[*played.observations, *played.final_observations],
                actions=list(played.actions),
                rewards=list(played.rewards),
                terminations=[False] * (steps - 1) + [True],
                truncations=[False] * steps,
            )
        )
    minari.create_dataset_from_buffers(dataset_id, buffers, env)


def test_the_expert_plays_each_window_once(toy):
    printed = record(f"{EVENTS} --corpus {toy} --encoder lexical --episodes 120 --out expert")
    recorded = for_a_run(EVENTS, "expert", corpus=toy, encoder="lexical")
    assert len({start.window for start in recorded.origin.starts}) == 120
    assert (recorded.rewards == 1).all()
    assert f"Steps: {len(recorded.actions):,}." in printed


def test_the_defaults_are_those_of_train_and_a_seed_repeats():
    for out, seed in (("a", 1), ("b", 1), ("c", 2)):
        record(f"{EVENTS} --agent random --episodes 2 --seed {seed} --out {out}")
    a, b, c = (for_a_run(EVENTS, out) for out in "abc")
    assert a.actions.tolist() == b.actions.tolist() != c.actions.tolist()
    assert a.masks[np.arange(len(a.actions)), a.actions].all()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("agent", "settings"), [("bc", TINY), ("transformer", {"epochs": 1, "epoch_tokens": 100})]
)
def test_a_run_is_recorded_as_it_plays(toy, agent, settings):
    arguments = {"corpus": toy, "encoder": "lexical"}
    loregym.train(EVENTS, "run", agent=agent, env_arguments=arguments, settings=settings)
    record(f"{EVENTS} --agent run --episodes 3 --encoder lexical --env-arg shuffle=false --out it")
    env = gym.make(EVENTS, corpus=toy, shuffle=False)
    expected = Demonstrations.record(env, 3, loregym.load_policy("run", env))
    assert Demonstrations.load("it").actions.tolist() == expected.actions.tolist()


def test_nothing_is_overwritten_unasked(tmp_path):
    (tmp_path / "mine" / "data").mkdir(parents=True)
    (tmp_path / "mine" / "data" / "thesis.tex").write_text("mine")
    for line in ("--out file", "--out set --format minari"):
        record(f"{BANDIT} --episodes 1 {line}")
        with pytest.raises(LoregymError, match="--overwrite"):
            record(f"{BANDIT} --episodes 2 {line}")
        record(f"{BANDIT} --episodes 3 {line} --overwrite")
        assert len(Demonstrations.load(line.split()[1]).actions) == 3
    with pytest.raises(LoregymError, match="more than a Minari dataset"):
        record(f"{BANDIT} --out mine --format minari --overwrite")
    assert (tmp_path / "mine" / "data" / "thesis.tex").read_text() == "mine"


@pytest.mark.parametrize(
    ("line", "named"),
    [
        ("CartPole-v1", "no expert"),
        ("Pendulum-v1 --agent random", "Discrete"),
        (f"{BANDIT} --agent exprt", "exprt"),
        (f"{BANDIT} --episodes 0", "at least 1"),
        (f"{BANDIT} --format csv", "csv"),
        (f"{BANDIT} --env-arg colour=red --format minari", "colour"),
    ],
)
def test_a_wrong_request_is_named_and_writes_nothing(line, named, tmp_path):
    with pytest.raises(LoregymError, match=named):
        record(f"{line} --out it")
    assert not (tmp_path / "it").exists()


@pytest.mark.parametrize("env_id", [EVENTS, "Blackjack-v1", "MountainCar-v0"])
def test_minari_gives_episodes_that_its_env_repeats(env_id):
    line = f"{env_id} --agent random --episodes 2 --seed 3"
    record(f"{line} --format minari --out minari/ours/random-v0")
    assert list(minari.list_local_datasets()) == ["ours/random-v0"]
    dataset = minari.load_dataset("ours/random-v0")
    env = dataset.recover_environment()
    for episode, reset in zip(dataset, dataset.storage.get_episode_metadata([0, 1]), strict=True):
        env.reset(seed=reset.get("seed"), options=reset.get("options"))
        observations = episode.observations
        if isinstance(observations, tuple):
            observations = list(zip(*observations, strict=True))
        for step, action in enumerate(episode.actions):
            *outcome, info = env.step(action)
            ends = (episode.terminations[step], episode.truncations[step])
            np.testing.assert_equal(outcome, [observations[step + 1], episode.rewards[step], *ends])
            assert (episode.infos["action_mask"][step + 1] == info.get("action_mask", True)).all()

    record(f"{line} --out file")
    from_minari = Demonstrations.load("ours/random-v0")
    np.testing.assert_equal(vars(from_minari), vars(Demonstrations.load("file")))


def test_another_tools_dataset_gains_masks_and_heads_from_the_env(toy):
    env = gym.make(EVENTS, corpus=toy)
    collected("toy-v0", env, seeds=[2**63 + 5])
    assert Demonstrations.load("toy-v0").masks is None
    recorded = for_a_run(EVENTS, "minari/toy-v0", corpus=toy, encoder="lexical")
    expected = Demonstrations.record(env, 1, seed=2**63 + 5)
    np.testing.assert_equal((recorded.masks, recorded.heads), (expected.masks, expected.heads))


@pytest.mark.parametrize(
    ("arguments", "named"),
    [({"split": "test"}, "on the test split"), ({"split_seed": 1}, "split_seed=1, another")],
)
def test_another_tools_dataset_is_refused_if_it_may_be_held_out(arguments, named):
    collected("bandit-v0", gym.make(BANDIT, representation="one_hot", **arguments), seeds=[0])
    with pytest.raises(LoregymError, match=f"bandit-v0: .*{named}"):
        for_a_run(BANDIT, "bandit-v0", representation="one_hot")


def test_another_tools_dataset_is_refused_if_the_env_does_not_repeat_it():
    collected("bandit-v0", gym.make(BANDIT, representation="truth"), seeds=range(20))
    with pytest.raises(LoregymError, match=r"bandit-v0: .*episode \d+ differs"):
        for_a_run(BANDIT, "bandit-v0", representation="qa")


def test_reading_a_dataset_imports_nothing_that_it_names(tmp_path, monkeypatch):
    (tmp_path / "named_module.py").write_text("")
    monkeypatch.syspath_prepend(tmp_path)
    record(f"{BANDIT} --episodes 1 --format minari --out set")
    path = tmp_path / "set" / "data" / "metadata.json"
    metadata = json.loads(path.read_text().replace("loregym.envs.nethack.bandit", "named_module"))
    path.write_text(json.dumps(metadata))
    assert len(for_a_run(BANDIT, "set").actions) == 1
    del metadata["action_space"]
    path.write_text(json.dumps(metadata))
    with pytest.raises(LoregymError, match="does not give the action_space"):
        Demonstrations.load("set")
    assert "named_module" not in sys.modules


def test_a_dataset_that_cannot_be_read_or_written_is_explained(tmp_path, monkeypatch):
    env = gym.make(BANDIT)
    recorded = Demonstrations.record(env, 2)
    with pytest.raises(LoregymError, match="subsampled"):
        recorded.subsampled(2).save_minari("set", env)
    with pytest.raises(LoregymError, match="no `rewards`"):
        replace(recorded, rewards=None).save_minari("set", env)
    recorded.save_minari("set", env)
    (tmp_path / "set" / "data" / "main_data.hdf5").write_bytes(b"cut")
    for path in ("set", "set/data", "."):
        with pytest.raises(LoregymError, match=f"cannot read the demonstrations {path}"):
            Demonstrations.load(path)
    monkeypatch.setitem(sys.modules, "minari", None)
    with pytest.raises(LoregymError, match=r"pip install '.\[minari\]'"):
        Demonstrations.load("set")


class Negated:
    def encode(self, texts):
        return -loregym.encoders.features.LexicalFeaturizer().encode(texts)


@pytest.mark.parametrize(
    ("env_id", "arguments", "seed", "named"),
    [
        (EVENTS, {"split": "dev"}, 0, "windows of the dev split"),
        (EVENTS, {"split": "test"}, 0, "windows of the test split"),
        (EVENTS, {"encoder": Negated()}, 0, "encoder='Negated'"),
        (BANDIT, {"split": "test"}, 0, "on the test split"),
        (BANDIT, {"split_seed": 1}, 0, "split_seed=1"),
        (BANDIT, {"representation": "truth"}, 0, "representation='truth'"),
        (BANDIT, {}, 2**32, "belongs to dev"),
        (BANDIT, {}, 2**33 + 7, "belongs to test"),
    ],
)
def test_held_out_episodes_and_other_features_are_refused(env_id, arguments, seed, named, tmp_path):
    recorded = Demonstrations.record(gym.make(env_id, **arguments), 3, seed=seed)
    recorded.first(2).subsampled(2).save("it")
    settings = TINY | {"demonstrations": "it"}
    for attempt in (
        lambda: loregym.train(env_id, "run", agent="bc", settings=settings),
        lambda: loregym.train(env_id, "run", agent="ppo", reward="gail", settings=settings),
        lambda: GAILReward(gym.make(env_id), recorded),
        lambda: VecGAILReward(loregym.make_vec_env(env_id, 2), recorded),
    ):
        with pytest.raises(LoregymError, match=named):
            attempt()
    assert not (tmp_path / "run").exists()


def test_a_run_learns_only_from_the_text_that_it_remembers(toy, tmp_path):
    record(f"{EVENTS} --corpus {toy} --encoder lexical --episodes 120 --out whole")
    lines = Path(toy, "train.jsonl").read_text().splitlines(keepends=True)
    (tmp_path / "less").mkdir()
    (tmp_path / "less" / "train.jsonl").write_text("".join(lines[:100]))
    for name in ("dev.jsonl", "test.jsonl"):
        shutil.copy(Path(toy, name), "less")
    with pytest.raises(LoregymError, match="20 of the demonstrations' windows"):
        for_a_run(EVENTS, "whole", corpus="less", encoder="lexical")
    assert for_a_run(EVENTS, "whole", corpus=toy, encoder="lexical", split="all")


def test_an_action_that_the_env_lacks_is_explained_and_nothing_is_written():
    with pytest.raises(LoregymError, match="action 7 is not a whole number from 0 to 1"):
        recording.record("CartPole-v1", "out", agent=lambda _: 7)
    assert not Path("out").exists()


def test_random_actions_begin_where_the_space_does(monkeypatch):
    def make():
        space = gym.spaces.Discrete(2, start=5)
        return gym.wrappers.TransformAction(gym.make("CartPole-v1"), lambda a: a - 5, space)

    monkeypatch.setitem(gym.registry, "From5-v0", gym.envs.registration.EnvSpec("From5-v0", make))
    recorded = recording.record("From5-v0", "out", agent="random", episodes=2)
    assert set(recorded.actions.tolist()) == {5, 6}


def test_a_recording_of_another_env_is_refused_by_its_name():
    record("CartPole-v1 --agent random --episodes 1 --out pole")
    with pytest.raises(LoregymError, match=r"pole: .* observations of width 15"):
        for_a_run(BANDIT, "pole")
