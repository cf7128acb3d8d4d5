import errno
import gzip
import json
import os
import random
import shutil
import signal
import time
from functools import partial
from pathlib import Path

import pytest

import loregym
from loregym.benchmark import worker
from loregym.benchmark.jobs import jobs_for, make_entrant
from loregym.benchmark.processes import JobOutput
from loregym.benchmark.suites import load_suite
from loregym.corpora import load_corpus, write_textee

pytestmark = pytest.mark.slow


def test_a_text_agent_enters_and_a_second_run_does_only_what_is_missing(desk, tmp_path):
    first = desk.run("bandit", tmp_path, "mine:reader", seeds=1)
    assert (first[0].entry.scores, first[0].entry.trained) == ({"return": 1.0}, None)
    path = first[0].job.entry_path(tmp_path)
    written = path.stat().st_mtime_ns
    assert [
        result.was_there for result in desk.run("bandit", tmp_path, "mine:reader", seeds=2)
    ] == [
        True,
        False,
    ]

    (changed,) = desk.run("bandit", tmp_path, "mine:reader", seeds=1, settings={"wrong": True})
    assert "holds an entry for another agent, or other settings" in changed.error
    assert path.stat().st_mtime_ns == written


def test_failed_runs_are_reported_and_the_rest_finish(desk, tmp_path):
    agents = [
        f"--agent={name}" for name in ("mine:unlucky", "mine:crash", "mine:quits", "mine:absent")
    ]
    status, output = desk.command(
        "benchmark", "bandit.toml", "--out", tmp_path, "--seeds", 2, *agents
    )
    assert status == 1
    assert "7 of 8 runs failed" in output
    assert "bandit, mine:unlucky, seed 1: KeyError: 'no luck' (see " in output
    assert (
        "mine:crash, seed 0; bandit, mine:crash, seed 1: its process was killed by signal 9"
        in output
    )
    assert "mine:quits, seed 1: its process ended early" in output
    assert "cannot load the agent 'mine:absent'" in output
    assert len(desk.evidence(tmp_path)) == 1
    assert "in unlucky" in next(tmp_path.glob("bandit/mine-unlucky*-1.log")).read_text()


@pytest.mark.usefixtures("jobs_in_process")
def test_a_policy_needs_no_factory(desk, tmp_path):
    run = partial(desk.run, "bandit", tmp_path, "mine:plain", seeds=1)
    (right,) = run(name="right", settings={"wrong": False})
    (wrong,) = run(name="wrong", settings={"wrong": True})
    assert (right.entry.scores["return"], wrong.entry.scores["return"]) == (1, 0)
    (misspelt,) = run(settings={"rong": True})
    assert (
        misspelt.error == "wrong setting for mine:plain: got an unexpected keyword argument 'rong'"
    )


@pytest.mark.usefixtures("jobs_in_process")
def test_a_training_agent_has_its_steps_counted_and_bounded(desk, tmp_path):
    (within,) = desk.run("bandit", tmp_path, "mine:counter", seeds=1)
    assert within.entry.trained.steps == 100
    assert [point.steps for point in within.entry.trained.curve] == [50, 100]
    (over,) = desk.run(
        "bandit", tmp_path, "mine:counter", name="greedy", settings={"steps": 4097}, seeds=1
    )
    assert "budget of 4,096 steps is spent" in over.error


@pytest.mark.usefixtures("jobs_in_process")
def test_an_agent_cannot_train_on_the_test_env_or_past_the_budget(desk, tmp_path):
    assert (
        "is given the test env, and may not step it"
        in desk.run("bandit", tmp_path, "mine:peeks", seeds=1)[0].error
    )
    (over,) = desk.run("bandit", tmp_path, "ppo-env", settings={"steps": 10**9}, seeds=1)
    assert "1,000,000,000 steps or more, past the task's budget" in over.error


@pytest.mark.usefixtures("jobs_in_process")
def test_a_misspelt_score_is_refused_before_any_training(desk, tmp_path):
    suite = tmp_path / "own.toml"
    suite.write_text(desk.suites["bandit"].read_text().replace("return", "retrun"))
    results = desk.run(suite, tmp_path, "ppo-env", seeds=1)
    # If it trained, it would fail on the budget.
    results += desk.run(suite, tmp_path, "mine:counter", settings={"steps": 4097}, seeds=1)
    assert [result.error for result in results] == [
        "the env has no score 'retrun'; it has return"
    ] * 2
    assert not (tmp_path / "runs").exists()


@pytest.mark.usefixtures("jobs_in_process")
def test_a_task_can_rank_by_a_rate(desk, tmp_path):
    pytest.importorskip("minihack")
    task = 'version = 1, env = "MiniHack-Weapon-v0", steps = 1, episodes = 2, subset = 1'
    suite = tmp_path / "own.toml"
    suite.write_text(f'tasks.own = {{ {task}, score = "weapon_choice" }}')
    (result,) = desk.run(suite, tmp_path, "mine:dice", seeds=1)
    assert set(result.entry.scores) == {"return", "weapon_choice", "first_attack_choice"}


@pytest.mark.usefixtures("jobs_in_process")
def test_a_changed_corpus_is_not_taken_for_done(toy, tmp_path):
    shutil.copytree(toy, tmp_path / "notes")
    task = 'version = 1, env = "EventDetection-v0", steps = 1, subset = 1, score = "TC"'
    suite = tmp_path / "own.toml"
    suite.write_text(f'tasks.own = {{ {task}, env_arguments.corpus = "notes" }}')
    assert loregym.run_suite(suite, tmp_path / "out", agents="expert")[0].entry
    write_textee(tmp_path / "notes" / "test.jsonl", load_corpus(toy).windows("test")[1:])
    assert (
        "as it was before a change"
        in loregym.run_suite(suite, tmp_path / "out", agents="expert")[0].error
    )


@pytest.mark.usefixtures("jobs_in_process")
def test_overwrite_trains_afresh_on_a_changed_corpus(toy, tmp_path, monkeypatch):
    shutil.copytree(toy, tmp_path / "notes")
    task = 'version = 1, env = "EventDetection-v0", steps = 64, subset = 1, score = "TC"'
    suite = tmp_path / "mine.toml"
    suite.write_text(f'tasks.mine = {{ {task}, env_arguments.corpus = "notes" }}')
    settings = {"steps": 64, "n_envs": 8, "n_steps": 8, "batch_size": 64, "checkpoints": 1}
    options = {"settings": settings, "env_arguments": {"encoder": "lexical"}, "seeds": 1}
    run = partial(loregym.run_suite, suite, tmp_path / "out", agents="ppo-env", **options)
    (before,) = run()
    monkeypatch.undo()  # The flag must reach a job in a process of its own.
    write_textee(tmp_path / "notes" / "train.jsonl", load_corpus(toy).windows("train")[1:])
    assert "before a change; pass --overwrite" in run()[0].error
    (after,) = run(overwrite=True)
    assert after.entry.data_hashes["train"] != before.entry.data_hashes["train"]
    assert run(overwrite=True)[0].was_there


def test_overwrite_keeps_a_run_that_failed_for_another_cause(tmp_path, monkeypatch):
    def offline(*_):
        raise loregym.LoregymError("the encoder cannot be downloaded")

    (job,) = jobs_for(load_suite("corpses"), [make_entrant("ppo-env")], seeds=1)
    job.run_folder(tmp_path).mkdir(parents=True)
    monkeypatch.setattr(worker, "train_built_in", offline)
    with pytest.raises(loregym.LoregymError, match="cannot be downloaded"):
        worker.run_job(job, tmp_path, overwrite=True)
    assert job.run_folder(tmp_path).exists()


def test_an_edited_agent_is_not_taken_for_done(desk, tmp_path):
    agent = desk.folder / "edited.py"
    agent.write_text("def policy(observation):\n    return 0\n")
    desk.run("bandit", tmp_path, "edited:policy", seeds=1)
    agent.write_text("def policy(observation):\n    return 1 * 1\n")
    (refused,) = desk.run("bandit", tmp_path, "edited:policy", seeds=1)
    assert "before its source was edited; pass --overwrite" in refused.error
    (again,) = desk.run("bandit", tmp_path, "edited:policy", seeds=1, overwrite=True)
    assert again.entry.evidence.actions == [[1]] * 60


def test_a_secret_reaches_no_entry_log_or_error(desk, tmp_path):
    settings = {"model": "small", "api_key": "sk-open/sesame", "pin": 4711, "retries": 3}
    run = partial(desk.run, "bandit", tmp_path, "mine:served", seeds=1)
    (result,) = run(settings=settings)
    path = result.job.entry_path(tmp_path)
    entry = json.loads(gzip.decompress(path.read_bytes()))
    shown = entry["job"]["entrant"]["settings"]
    assert (shown["model"], shown["retries"]) == ("small", 3)
    assert shown["api_key"][:5] == shown["pin"][:5] == "hash:"
    assert "sesame" not in json.dumps(entry)
    assert run(settings=settings)[0].was_there
    assert "other settings" in run(settings=settings | {"api_key": "sk-other"})[0].error

    (failed,) = run(name="failing", settings=settings | {"fails": True})
    assert failed.error.startswith("RuntimeError: the key '<api_key>' is wrong")
    assert "sesame" not in (path.parent / "failing-0.log").read_text()

    entry["job"]["entrant"]["settings"] = settings  # as release 0.3.0 stored them
    del entry["source_hash"]
    path.write_bytes(gzip.compress(json.dumps(entry).encode()))
    assert run(settings=settings)[0].was_there


@pytest.mark.usefixtures("jobs_in_process")
def test_a_plain_sb3_agent_enters_and_learns(desk, tmp_path):
    (result,) = desk.run("bandit", tmp_path, "mine:ppo", seeds=1)
    assert result.entry.trained.steps == 4096
    assert result.entry.scores["return"] >= 0.8


def test_predictions_enter_and_must_cover_the_test_windows(desk, toy, tmp_path):
    gold = load_corpus(toy).windows("test")
    write_textee(tmp_path / "all.jsonl", gold)
    write_textee(tmp_path / "some.jsonl", gold[:5])
    whole, partial = desk.run("toy", tmp_path, tmp_path / "all.jsonl", tmp_path / "some.jsonl")
    assert whole.entry.scores["AC"] == 100
    assert "lacks 25 of the 30 test windows, the first being 'test5'" in partial.error
    assert (
        desk.run("toy", tmp_path, tmp_path / "some.jsonl", subset=True)[0].entry.scores["AC"] == 100
    )

    published = gzip.decompress(whole.job.entry_path(tmp_path).read_bytes()).decode()
    assert str(tmp_path.parent) not in published
    assert json.loads(published)["job"]["entrant"]["agent"] == "all.jsonl"
    write_textee(tmp_path / "all.jsonl", gold[::-1])
    assert (
        "holds an entry for another agent"
        in desk.run("toy", tmp_path, tmp_path / "all.jsonl")[0].error
    )


@pytest.mark.usefixtures("jobs_in_process")
def test_after_a_kill_at_a_random_moment_the_scores_are_the_same(desk, tmp_path):
    calm = tmp_path / "calm"
    killed = tmp_path / "killed"
    command = ("benchmark", "bandit.toml", "--seeds", 1, "--out")
    desk.run("bandit", calm, seeds=1)
    rng = random.Random(0)
    for sign in ("bandit/.partial-*", "runs/*/*/checkpoint.safetensors"):
        process = desk.start(*command, killed)
        desk.wait_for(lambda sign=sign: any(killed.glob(sign)))
        time.sleep(rng.uniform(0, 0.3))
        process.kill()
        process.communicate()
    assert "ppo-env-0.json.gz" not in desk.evidence(killed)
    assert desk.command(*command, killed)[0] == 0
    assert desk.evidence(killed) == desk.evidence(calm)
    assert len(desk.evidence(calm)) == 3
    assert not list(killed.rglob(".partial-*"))


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_jobs_end_with_the_command_which_holds_its_folder_until_then(desk, tmp_path, stop):
    agent = ("--agent", "mine:slow", "--set", f"marks={tmp_path}", "--workers", 1)
    listening = {"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.default_int_handler)}
    process = desk.start("benchmark", "bandit.toml", "--out", tmp_path / "out", *agent, **listening)
    (mark,) = desk.wait_for(lambda: list(tmp_path.glob("*.pids")))
    with pytest.raises(loregym.LoregymError, match="another benchmark is running in"):
        desk.run("bandit", tmp_path / "out", "random")
    process.send_signal(stop)
    output = process.communicate(timeout=60)[0]
    assert output == (
        "" if stop == signal.SIGKILL else "Stopped. To go on, run the same command again.\n"
    )
    desk.wait_for(lambda: desk.is_gone(mark.stem.split("-")[0]), 20)
    assert len(list(tmp_path.glob("*.pids"))) == 1


def test_a_disk_that_fills_up_loses_no_finished_run(desk, tmp_path):
    """On a real disk of 3 MB, which another program fills while a job is running."""
    disk = tmp_path / "disk"
    disk.mkdir()
    if os.system(f"mount -t tmpfs -o size=3m none '{disk}' 2> /dev/null"):
        pytest.skip("needs the right to mount a small tmpfs")
    try:
        desk.run("bandit", disk, "expert")
        agent = ("--agent", "mine:slow", "--set", f"marks={tmp_path}", "--workers", 1, "--seeds", 2)
        process = desk.start("benchmark", "bandit.toml", "--out", disk, *agent)
        desk.wait_for(lambda: list(tmp_path.glob("*.pids")))
        with pytest.raises(OSError, match="No space"):
            (disk / "filler").write_bytes(bytes(2**22))
        (tmp_path / "go").touch()
        assert "seed 1: [Errno 28] No space left on device" in process.communicate(timeout=60)[0]
        assert len(desk.evidence(disk)) == 2
        (disk / "filler").unlink()
        assert (
            "1 new, and 1 already"
            in desk.command("benchmark", "bandit.toml", "--out", disk, *agent)[1]
        )
    finally:
        os.system(f"umount '{disk}'")


def test_a_job_does_not_begin_without_room_for_its_entry(desk, tmp_path, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    launched = []
    monkeypatch.setattr(Path, "write_bytes", full)
    monkeypatch.setattr(
        "loregym.benchmark.processes._launch",
        lambda *job: launched.append(job) or JobOutput(b"", ""),
    )
    assert [
        "No space left" in result.error for result in desk.run("bandit", tmp_path, "random")
    ] == [True] * 3
    assert not launched
