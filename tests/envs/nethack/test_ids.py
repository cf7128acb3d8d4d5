"""What every NetHack id promises: the checkers, one game for one seed, and nothing left behind."""

import gc
import os
import shutil
import subprocess
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

from loregym import ENVS

needs_game = pytest.mark.skipif(not find_spec("minihack"), reason="needs the nethack extra")
GAME_IDS = [env_id for env_id in ENVS if env_id.startswith("MiniHack")]
IDS = ["CorpseBandit-v0", *(pytest.param(env_id, marks=needs_game) for env_id in GAME_IDS)]

PLAY = """
import hashlib, sys
import gymnasium as gym, loregym
digest = hashlib.sha256()
for env_id in sys.argv[1:]:
    env = gym.make(env_id, text=True)
    env.reset(seed=3)
    env.action_space.seed(3)
    for step in range(1000):
        expert = env.get_wrapper_attr("expert_action")
        result = env.step(expert() if step % 2 else env.action_space.sample())
        digest.update(repr(result).encode())
        if result[2] or result[3]:
            env.reset()
    env.close()
print(digest.hexdigest())
"""
CLOCK = """
#include <stdlib.h>
#include <time.h>
time_t time(time_t *out) { time_t now = atol(getenv("NOW")); if (out) *out = now; return now; }
"""


def run(code, *arguments, cwd=None, **variables):
    command = [sys.executable, "-c", code, *arguments]
    done = subprocess.run(
        command, cwd=cwd, env={**os.environ, **variables}, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("env_id", IDS)
def test_a_vector_plays_the_games_of_single_envs(env_id):
    vector, single = gym.make_vec(env_id, num_envs=2), gym.make(env_id)
    assert np.array_equal(vector.reset(seed=7)[0][1], single.reset(seed=8)[0])
    done = False
    while not done:
        action = single.get_wrapper_attr("expert_action")()
        observation, _, terminated, truncated, _ = single.step(action)
        assert np.array_equal(vector.step(np.array([0, action]))[0][1], observation)
        done = terminated or truncated
    vector.close()
    single.close()


@needs_game
@pytest.mark.slow
def test_a_seed_repeats_whatever_the_process_folder_or_hash_seed(tmp_path):
    ids = ["CorpseBandit-v0", *GAME_IDS]
    assert run(PLAY, *ids, PYTHONHASHSEED="1") == run(PLAY, *ids, cwd=tmp_path, PYTHONHASHSEED="2")


@needs_game
@pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler to set the game's clock")
@pytest.mark.slow
def test_a_seed_repeats_whatever_the_date(tmp_path):
    clock = tmp_path / "clock.so"
    subprocess.run(
        ["cc", "-shared", "-fPIC", "-xc", "-", "-o", clock], input=CLOCK, text=True, check=True
    )
    # Friday 13 June 2014 just after midnight, when the undead hit harder, and an ordinary noon.
    dates = [
        {"LD_PRELOAD": str(clock), "NOW": now, "TZ": "UTC"} for now in ("1402618200", "1403265600")
    ]
    unfixed = "import minihack; made = minihack.MiniHack.__init__\n"
    unfixed += (
        "minihack.MiniHack.__init__ = lambda s, **k: made(s, **{**k, 'fix_moon_phase': False})\n"
    )
    assert len({run(PLAY, GAME_IDS[1], **date) for date in dates}) == 1
    assert (
        len({run(unfixed + PLAY, GAME_IDS[1], **date) for date in dates}) == 2
    )  # The clock does reach it.


@needs_game
@pytest.mark.slow
def test_100_envs_leave_no_files_or_descriptors(tmp_path, monkeypatch):
    def use(index):
        env = gym.make(GAME_IDS[index % 3], render_mode="rgb_array")
        for _ in range(index % 3):
            env.reset(seed=index)
            env.step(env.get_wrapper_attr("expert_action")())
        env.close()
        env.close()
        return env

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    use(1)
    gc.collect()
    descriptors = len(list(Path("/proc/self/fd").iterdir()))
    # They are kept, so that it is close() that frees and not the collector.
    closed = [use(index) for index in range(100)]
    assert len(list(Path("/proc/self/fd").iterdir())) == descriptors
    assert not list(tmp_path.iterdir())
    del closed


@needs_game
def test_what_a_kill_leaves_of_a_compilation_goes_with_the_next(tmp_path, monkeypatch):
    cache = tmp_path / "cache"
    temp = tmp_path / "temp"
    temp.mkdir()
    monkeypatch.setenv("LOREGYM_CACHE", str(cache))
    monkeypatch.setenv("TMPDIR", str(temp))
    killed_while_compiling = """
import os, subprocess
from loregym.envs.nethack.game import Game
subprocess.run = lambda *arguments, **options: os._exit(9)
Game("", "level", ())
"""
    assert subprocess.run([sys.executable, "-c", killed_while_compiling]).returncode == 9
    assert not list(temp.iterdir())
    assert len(list((cache / "levels").iterdir())) == 1

    gym.make(GAME_IDS[0], pool=["fire ant", "yeti", "lynx", "tiger", "ape"]).close()
    assert not list((cache / "levels").iterdir())


@needs_game
def test_a_level_compiles_where_the_cache_cannot_be_written(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("LOREGYM_CACHE", str(tmp_path / "file"))
    with gym.make(GAME_IDS[0], pool=["salamander", "yeti", "lynx", "tiger", "ape"]) as env:
        observation, _ = env.reset(seed=0)
        assert observation in env.observation_space


def test_without_the_extra_the_bandit_works_and_the_level_says_what_to_install():
    code = """
import sys
sys.modules["nle"] = sys.modules["minihack"] = None
import gymnasium as gym, loregym, loregym.agents.scripted
env = gym.make("CorpseBandit-v0", render_mode="rgb_array")
env.reset()
env.render()
for env_id in sys.argv[1:]:
    try:
        gym.make(env_id)
    except loregym.LoregymError as error:
        print(error)
"""
    assert run(code, *GAME_IDS).count("pip install '.[nethack]'") == 6


@needs_game
def test_the_game_loads_on_first_use_and_torch_not_at_all():
    code = """
import sys, gymnasium as gym, loregym
print("nle" in sys.modules)
for env_id in ("CorpseBandit-v0", "MiniHack-WeaponQuery-v0"):
    gym.make(env_id).close()
print("torch" in sys.modules)
"""
    assert run(code).split() == ["False", "False"]


@pytest.mark.parametrize("env_id", IDS)
def test_the_last_info_says_whether_the_episode_was_won(env_id):
    full_return = 1 if env_id == "CorpseBandit-v0" else 12
    rng = np.random.default_rng(0)
    outcomes = set()
    arguments = {} if env_id == "CorpseBandit-v0" else {"horizon": 80}
    with gym.make(env_id, **arguments) as env:
        expert = env.get_wrapper_attr("expert_action")
        for seed in range(12):
            _, info = env.reset(seed=seed)
            total = 0
            done = False
            while not done:
                assert "is_success" not in info
                action = expert() if seed % 2 else rng.integers(env.action_space.n)
                _, reward, terminated, truncated, info = env.step(action)
                total += reward
                done = terminated or truncated
            assert info["is_success"] is (total == full_return)
            outcomes.add(info["is_success"])
    assert outcomes == {True, False}
