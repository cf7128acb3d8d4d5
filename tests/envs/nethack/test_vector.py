"""The weapon level's batch: the games of single envs, and workers that end with their parent."""

import os
import signal
import subprocess
import sys
import threading
from contextlib import closing
from importlib.util import find_spec
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence
from gymnasium.vector import AutoresetMode

import loregym
from loregym import LoregymError
from loregym.envs.nethack.workers import RemoteEnv
from loregym.envs.registry import make_envs

pytestmark = pytest.mark.skipif(not find_spec("minihack"), reason="needs the nethack extra")
QUERYING = "MiniHack-WeaponQuery-v0"


def children(pid="self"):
    tasks = Path(f"/proc/{pid}/task").iterdir()
    return {int(child) for task in tasks for child in (task / "children").read_text().split()}


def assert_same(ours, expected):
    """Compare results to the type and the dtype, also inside Gymnasium's arrays of objects."""
    assert type(ours) is type(expected)
    if isinstance(ours, dict):
        assert ours.keys() == expected.keys()
        for key in ours:
            assert_same(ours[key], expected[key])
    elif isinstance(ours, tuple) or getattr(ours, "dtype", None) == np.dtype(object):
        for pair in zip(ours, expected, strict=True):
            assert_same(*pair)
    else:
        assert data_equivalence(ours, expected, exact=True)


@pytest.mark.parametrize(
    ("env_id", "mode", "processes", "arguments"),
    [
        (QUERYING, AutoresetMode.SAME_STEP, 2, {"text": True}),
        ("MiniHack-Weapon-v0", AutoresetMode.NEXT_STEP, 2, {"observation_keys": ["glyphs"]}),
        ("MiniHack-WeaponOracle-v0", AutoresetMode.DISABLED, 1, {"max_episode_steps": 20}),
    ],
)
def test_it_plays_as_gymnasiums_own_vector(env_id, mode, processes, arguments):
    ours = gym.make_vec(env_id, 3, autoreset_mode=mode, processes=processes, **arguments)
    theirs = gym.make_vec(env_id, 3, "sync", {"autoreset_mode": mode}, **arguments)
    rng = np.random.default_rng(0)
    episodes = 0
    assert_same(ours.reset(seed=5), theirs.reset(seed=5))
    for _ in range(100):
        for name in ("action_masks", "expert_action"):
            assert_same(ours.call(name), theirs.call(name))
        guesses = rng.integers(ours.single_action_space.n, size=3)
        actions = np.where(rng.random(3) < 0.3, guesses, theirs.call("expert_action"))
        result = theirs.step(actions)
        assert_same(ours.step(actions), result)
        ended = result[2] | result[3]
        episodes += ended.sum()
        if mode is AutoresetMode.DISABLED and ended.any():
            with pytest.raises(LoregymError, match="is over"):
                ours.step(actions)
            assert_same(*(envs.reset(options={"reset_mask": ended}) for envs in (ours, theirs)))
    assert episodes >= 6
    ours.close()
    theirs.close()


@pytest.mark.slow
def test_workers_start_by_default_only_for_a_user_with_cores_and_games_enough(monkeypatch):
    def shares(envs):
        with closing(envs):
            return [isinstance(env, RemoteEnv) for env in envs.envs]

    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {0, 1})
    assert shares(loregym.make_vec_env(QUERYING, 8).venv.envs) == [False] * 4 + [True] * 4
    assert not any(shares(gym.make_vec(QUERYING, 7)))
    assert not any(shares(make_envs(QUERYING, 8)))  # as `train` and `evaluate` make them
    with pytest.raises(LoregymError, match="runs in one process"):
        loregym.make_vec_env("CorpseBandit-v0", 8, processes=2)


def test_a_batch_outlives_mistakes_and_ctrl_c_and_names_a_workers_death():
    before = children()
    envs = gym.make_vec(QUERYING, 2, processes=2, render_mode="ansi")
    (worker,) = children() - before
    first = envs.reset(seed=0)
    for actions in ([3, 99], [99, 3]):  # In the second, the worker's reply is left unread.
        with pytest.raises(LoregymError, match="action 99"):
            envs.step(actions)
    with pytest.raises(LoregymError, match="pass processes=1"):
        envs.get_attr("game")
    with pytest.raises(AttributeError, match="nothing"):
        envs.envs[1].get_wrapper_attr("nothing")

    os.kill(worker, signal.SIGSTOP)
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    main = threading.main_thread().ident
    with pytest.raises(KeyboardInterrupt):
        threading.Timer(0.2, signal.pthread_kill, (main, signal.SIGINT)).start()
        envs.step([3, 3])
    signal.signal(signal.SIGINT, handler)
    os.kill(worker, signal.SIGCONT)
    assert_same(envs.reset(seed=0), first)
    assert envs.get_attr("query_actions") == ((4,), (4,))
    assert [env.unwrapped.reveals for env in envs.envs] == [[], []]
    assert all("@" in picture for picture in envs.render())

    os.kill(worker, signal.SIGKILL)
    with pytest.raises(LoregymError, match="ended with status -9"):
        envs.step([3, 3])
    envs.close()
    assert children() == before


def test_a_wrong_argument_leaves_no_worker():
    before = children()
    with pytest.raises(LoregymError, match="horizon must be"):
        gym.make_vec(QUERYING, 2, processes=2, horizon=0)
    assert children() == before


@pytest.mark.slow
def test_a_worker_ends_with_its_killed_parent_though_a_fork_lives_on(tmp_path):
    script = f"""
import os, sys, gymnasium as gym, loregym
envs = gym.make_vec({QUERYING!r}, 2, processes=2)
envs.reset()
if os.fork() == 0:
    os.close(1)
    sys.stdin.read()
    os._exit(0)
os.kill(os.getpid(), 9)
"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    variables = os.environ | {"TMPDIR": str(tmp_path)}
    with subprocess.Popen([sys.executable, "-c", script], env=variables, **pipes) as parent:
        assert parent.stdout.read() == b""  # The worker holds this pipe for as long as it lives.
    assert parent.returncode == -9
    assert len(list(tmp_path.glob("nle*"))) == 1  # Only the killed process has left its game.
