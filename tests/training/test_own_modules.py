"""A user's env and reward: they train when the user names them, and a file can name neither."""

import gzip
import json
import shutil
import sys
from contextlib import suppress
from pathlib import Path

import gymnasium as gym
import pytest
from stable_baselines3 import PPO

import loregym
from loregym import LoregymError
from loregym.benchmark.cluster import _local_modules
from loregym.benchmark.jobs import jobs_for, make_entrant
from loregym.benchmark.suites import load_suite
from loregym.benchmark.worker import run_job
from loregym.training.configuration import Request, new_config

MODULE = """
from pathlib import Path
import gymnasium as gym
from loregym.envs.events.single import ExtractionEnv

Path("imported").touch()

def contrary(decision):
    return -1 if decision.action == 0 else 1

def other(decision):
    return 0

def deaf(reward=None, **arguments):
    return ExtractionEnv(**arguments)

def doubled(**arguments):
    return gym.wrappers.TransformReward(ExtractionEnv(**arguments), lambda reward: 2 * reward)

def needy():
    raise gym.error.DependencyNotInstalled("run pip install needed")

gym.register("Lost-v0", "nowhere:Env")
gym.register("Needy-v0", needy)
gym.register("Marked-v0", ExtractionEnv, kwargs={"goal": "triggers"})
gym.register("Paid-v0", ExtractionEnv, kwargs={"reward": contrary})
gym.register("Deaf-v0", deaf)
gym.register("Doubled-v0", doubled)
"""
SUITE = """
[tasks.mine]
version = 1
env = "marked:Marked-v0"
env_arguments = {{ corpus = "{toy}" }}
steps = 100
subset = 5
score = "TC"
"""
TINY = {"steps": 32, "n_envs": 2, "net_arch": [8], "checkpoints": 1, "dev_episodes": 2}
RELEASED_RUN = Path(__file__).parents[1] / "releases" / "0.3.0" / "runs" / "ppo"


def forget():
    """Become a process that has never imported the user's module."""
    sys.modules.pop("marked", None)
    for name in ("Marked-v0", "Paid-v0", "Deaf-v0", "Doubled-v0", "Lost-v0", "Needy-v0"):
        gym.registry.pop(name, None)
    Path("imported").unlink(missing_ok=True)


@pytest.fixture(autouse=True)
def working_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("loregym.training.checkpoints.draw_curve", lambda *_: None)  # It is slow.
    Path("marked.py").write_text(MODULE)
    yield
    forget()


@pytest.fixture
def train(toy):
    def run(env_id, env_arguments=None, settings=TINY, **choices):
        arguments = {"corpus": toy, "encoder": "lexical", **(env_arguments or {})}
        return loregym.train(env_id, "run", env_arguments=arguments, settings=settings, **choices)

    return run


def test_an_agent_learns_what_the_function_pays(train):
    settings = TINY | {"steps": 2048, "n_envs": 16, "learning_rate": 0.01, "ent_coef": 0}
    train("EventDetection-v0", settings=settings, reward=lambda d: 1 if d.action else -1)
    scores = loregym.evaluate("run")  # It needs no reward.
    assert scores["TI"]["predicted"] > 0
    assert scores["TI"]["precision"] < 30  # Under the built-in reward, it would not mark all words.
    with pytest.raises(LoregymError, match="pass the same function as reward="):
        train("EventDetection-v0", settings={}, resume=True)


@pytest.mark.parametrize("agent", ["ppo", "dqn"])
def test_only_a_reward_at_the_end_makes_the_agent_look_ahead(agent):
    def gamma(reward):
        request = Request("EventDetection-v0", agent).with_user_reward(reward)
        return new_config(request).settings.gamma

    assert gamma(lambda predicted, gold: 0) > 0.9
    assert gamma(lambda decision: 0) < 0.1


def test_a_run_imports_nothing_until_the_user_names_it_again(train):
    curve = train("marked:Marked-v0", reward="marked:contrary")
    forget()
    with pytest.raises(LoregymError, match="name it yourself: --env marked:Marked-v0"):
        loregym.evaluate("run")
    with pytest.raises(LoregymError, match="loregym train marked:Marked-v0"):
        train("Marked-v0", resume=True)
    loregym.load_extractor("run")
    assert "TC" in loregym.evaluate("run", "EventDetection-v0", episodes=1)
    assert not Path("imported").exists()

    scores = loregym.evaluate("run", "marked:Marked-v0", episodes=2)
    assert scores["TC"]["f1"] == curve[0].dev["TC"]
    with pytest.raises(LoregymError, match="--env-arg reward=marked:contrary"):
        train("marked:Marked-v0", resume=True)
    with pytest.raises(LoregymError, match="marked:other: in this run it is marked:contrary"):
        train("marked:Marked-v0", reward="marked:other", resume=True)
    assert train("marked:Marked-v0", {"reward": "marked:contrary"}, resume=True) == curve


@pytest.mark.parametrize("stored_format", [1, 2])
@pytest.mark.parametrize("place", ["env", "env_arguments", "reward", "agent"])
def test_no_name_in_an_edited_run_is_imported(stored_format, place):
    path = shutil.copytree(RELEASED_RUN, Path("run")) / "run.json"
    config = json.loads(path.read_text())
    env_id = config["env"]
    edits = {
        "env": "marked:Marked-v0",
        "env_arguments": config["env_arguments"] | {"reward": "marked:contrary"},
        "reward": "marked:contrary",
        "agent": "marked:contrary",
    }
    config |= {"format": stored_format, "goal": "events", place: edits[place]}
    path.write_text(json.dumps(config))
    for load in (
        lambda: loregym.evaluate("run", corpus="embedded", episodes=1),
        lambda: loregym.evaluate("run", env_id, corpus="embedded", episodes=1),
        lambda: loregym.train(env_id, "run", resume=True),
        lambda: loregym.load_extractor("run"),
    ):
        with suppress(LoregymError):
            load()
        assert not Path("imported").exists()


@pytest.mark.parametrize(
    ("env_id", "choices", "named"),
    [
        ("EventDetection-v0", {"agent": "transformer", "reward": "marked:other"}, "not step"),
        ("marked:Paid-v0", {"agent": "paper", "reward": "env"}, "not step"),
        ("marked:Doubled-v0", {"agent": "transformer", "reward": "env"}, "changes the env's"),
        ("marked:Paid-v0", {"agent": "ppo", "reward": "gail"}, "take the place of marked:contrary"),
        ("marked:Deaf-v0", {"reward": "marked:other"}, "does not pay it"),
        ("marked:Absent-v0", {}, "marked.py does not register 'Absent-v0'"),
        ("absent:Marked-v0", {}, "No module named 'absent'"),
    ],
)
def test_a_reward_is_never_passed_over_and_a_wrong_id_is_named(
    train, monkeypatch, env_id, choices, named
):
    monkeypatch.setattr("loregym.training.loop.TrainingLoop", None)  # It would take minutes.
    with pytest.raises(LoregymError, match=named):
        train(env_id, settings={} if "agent" in choices else TINY, **choices)
    assert not Path("run").exists()


def test_the_envs_of_an_id_with_no_batched_form_read_the_corpus_once(toy):
    def corpora():
        venv = loregym.make_vec_env("marked:Marked-v0", 2, corpus=toy)
        return [task.corpus for task in venv.get_attr("task")]

    (first, second), (later, _) = corpora(), corpora()
    assert first is second
    assert later is not first  # The files may have changed since.


def test_a_fault_in_the_module_is_placed():
    Path("marked.py").write_text("import json\n\njson.loads('')\n")
    with pytest.raises(LoregymError, match=r"JSONDecodeError.*marked.py, line 3"):
        loregym.evaluate("random", "marked:Marked-v0")


def test_an_entry_names_its_reward_and_is_checked_only_with_the_users_suite(toy):
    Path("suite.toml").write_text(SUITE.format(toy=toy))
    arguments = {"reward": "marked:contrary", "encoder": "lexical"}
    entrant = make_entrant("ppo-env", settings=TINY, env_arguments=arguments)
    (job,) = jobs_for(load_suite("suite.toml"), [entrant], seeds=1)
    assert _local_modules([job]) == [str(Path("marked.py").resolve())]  # for Ray's nodes
    forget()
    entry = run_job(job, Path("entries"))
    assert entry.trained.user_reward == "marked:contrary"
    path = job.entry_path(Path("entries"))
    path.parent.mkdir()
    path.write_bytes(entry.packed())

    forget()
    with pytest.raises(LoregymError, match=r"give the file that defines it \(--suite\)"):
        loregym.build_leaderboard("entries", "site")
    stored = json.loads(gzip.decompress(path.read_bytes()))
    stored["job"]["task"]["name"] = "embedded"
    Path("renamed.json.gz").write_bytes(gzip.compress(json.dumps(stored).encode()))
    with pytest.raises(LoregymError, match="version"):
        loregym.build_leaderboard("renamed.json.gz", "site")
    assert not Path("imported").exists()
    assert not loregym.build_leaderboard("entries", "site", suites=["suite.toml"]).rejected

    before = job.run_folder(Path("entries"))
    Path("marked.py").write_text(MODULE.replace("-1 if", "-2 if"))
    assert job.run_folder(Path("entries")) != before
    options = {"agents": "ppo-env", "settings": TINY, "env_arguments": arguments, "seeds": 1}
    (result,) = loregym.run_suite("suite.toml", "entries", **options)
    assert "your env or reward as it was before its source was edited" in result.error


def test_an_agent_may_not_change_a_reward_that_is_the_score():
    with pytest.raises(LoregymError, match="can play none"):
        loregym.run_suite("corpses", "out", agents="ppo-env", env_arguments={"reward": "a:b"})
    with pytest.raises(LoregymError, match="by name"):
        loregym.run_suite("embedded", "out", agents="ppo-env", env_arguments={"reward": len})


@pytest.mark.parametrize("agent", ["ppo", "dqn", "bc"])
def test_a_checkpoint_on_another_librarys_env_is_scored_on_few_episodes(agent):
    assert new_config(Request("CartPole-v1", agent)).settings.dev_episodes == 20


def test_dev_callback_keeps_the_training_arguments_of_an_id_named_with_its_module(toy, monkeypatch):
    corpora = []

    def dev_score(model, env_id, arguments, episodes):
        corpora.append(arguments["corpus"].name)
        return {}, 0.0

    monkeypatch.setattr("loregym.evaluation.callback.dev_score", dev_score)
    env = loregym.make_vec_env("marked:Marked-v0", corpus=toy)
    PPO("MlpPolicy", env).learn(0, loregym.DevCallback(env_id="marked:Marked-v0"))
    assert set(corpora) == {env.get_attr("task")[0].corpus.name}


@pytest.mark.parametrize(
    ("env_id", "cause"),
    [("Lost-v0", "No module named 'nowhere'"), ("Needy-v0", "pip install needed")],
)
def test_an_env_whose_code_is_missing_is_explained(env_id, cause):
    with pytest.raises(LoregymError, match=f"{env_id}.*{cause}"):
        loregym.evaluate("random", f"marked:{env_id}")
