import gzip
import json
import subprocess
import sys
import time
from pathlib import Path

import pytest

import loregym

AGENTS = '''
import os, random, time, urllib.parse
from pathlib import Path

def reader(env, wrong=False):
    """Eats the corpse whose text names the wanted resistance."""
    print("a chatty agent")
    def policy(observation, info):
        wanted, first, _ = info["text"].splitlines()
        return int((wanted.split()[2] not in first) != wrong)
    return policy

def plain(observation, info, wrong=False):
    return reader(None, wrong)(observation, info)

def dice(env):
    return lambda observation: random.randrange(2)

def slow(env, marks):
    """Leaves its process's number and its parent's, then waits for the file `go`."""
    gpus = os.environ.get("CUDA_VISIBLE_DEVICES", "all")
    Path(marks, f"{os.getpid()}-{os.getppid()}.pids").write_text(gpus)
    while not Path(marks, "go").exists():
        time.sleep(0.05)
    return dice(env)

def unlucky(env):
    if random.random() < 0.5:  # Of the seeds 0, 1 and 2, this is 1 alone.
        raise KeyError("no luck")
    return dice(env)

def crash(env):
    os.kill(os.getpid(), 9)

def quits(env):
    raise SystemExit(0)

def peeks(env):
    env.reset()
    env.step(0)

def counter(training, steps=100):
    env = training.make_env()
    for step in range(steps):
        env.reset()
        env.step(0)
        if step % 50 == 49:
            training.score(lambda observation: 0, episodes=20)
    return lambda observation: random.randrange(2)

def served(env, model, api_key, pin=0, retries=0, fails=False):
    if fails:
        print(f"GET /v1?key={urllib.parse.quote(api_key, safe='')}")
        raise RuntimeError(f"the key {api_key!r} is wrong")
    return dice(env)

served.public_settings = ["model"]

def elsewhere(training, counted=0):
    """Trains on an env that it made itself."""
    import gymnasium
    class Model:
        num_timesteps = 10**6 if counted else None
        def predict(self, observation):
            return 0
    for env in [gymnasium.make(training.env_id)] + [training.make_env()] * counted:
        env.reset()
        env.step(0)
    return Model()

def ppo(training):
    from stable_baselines3 import PPO
    envs = training.make_vec_env(16)
    model = PPO("MlpPolicy", envs, n_steps=16, batch_size=128, learning_rate=0.01)
    return model.learn(training.steps)
'''
SUITE = """
[tasks.bandit]
version = 1
env = "CorpseBandit-v0"
env_arguments = {{ representation = "truth" }}
steps = 4096
episodes = 60
subset = 10
score = "return"
rival = "random"
[tasks.bandit.agents]
ppo-env = {{ steps = 4096, n_steps = 8, batch_size = 256, checkpoints = 8, dev_episodes = 60 }}
random = {{}}
expert = {{}}

[tasks.toy]
version = 1
env = "EventExtraction-v0"
env_arguments = {{ corpus = "{toy}" }}
steps = 100_000
subset = 5
score = "AC"
agents = {{ random = {{}}, expert = {{}} }}
published = [{{ name = "Paper", source = "a journal", scores = {{ AC = 50.0 }} }}]
"""


class Desk:
    """A user's working folder, with their agents and two suites of one task each."""

    def __init__(self, folder, toy):
        self.folder = folder
        (folder / "mine.py").write_text(AGENTS)
        bandit, mark, events = SUITE.format(toy=toy).partition("[tasks.toy]")
        self.suites = {"bandit": folder / "bandit.toml", "toy": folder / "toy.toml"}
        self.suites["bandit"].write_text(bandit)
        self.suites["toy"].write_text(mark + events)

    def run(self, task, out, *agents, **options):
        with pytest.MonkeyPatch.context() as patch:
            patch.chdir(self.folder)
            return loregym.run_suite(self.suites.get(task, task), out, agents=agents, **options)

    def board(self, folder, out, **options):
        return loregym.build_leaderboard(folder, out, suites=self.suites.values(), **options)

    def start(self, *arguments, **options):
        program = [str(Path(sys.executable).with_name("loregym")), *map(str, arguments)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        return subprocess.Popen(program, cwd=self.folder, **pipes, **options)

    def command(self, *arguments, **options):
        process = self.start(*arguments, **options)
        output = process.communicate(timeout=400)[0]
        assert "Traceback" not in output
        return process.returncode, output

    @staticmethod
    def evidence(out):
        """What must not depend on how the runs went."""
        entries = {
            path.name: json.loads(gzip.decompress(path.read_bytes()))
            for path in out.glob("*/[!.]*.json.gz")
        }
        return {name: (entry["scores"], entry["evidence"]) for name, entry in entries.items()}

    @staticmethod
    def wait_for(condition, seconds=120):
        deadline = time.monotonic() + seconds
        while True:
            found = condition()
            if found:
                return found
            assert time.monotonic() < deadline
            time.sleep(0.02)

    @staticmethod
    def is_gone(pid):
        state = subprocess.run(
            ["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True
        ).stdout
        return state.strip()[:1] in ("", "Z")


@pytest.fixture(scope="session")
def desk(tmp_path_factory, toy):
    return Desk(tmp_path_factory.mktemp("desk"), toy)
