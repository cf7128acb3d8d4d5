"""On a real Ray cluster of two nodes on loopback, with usage reporting and the dashboard off."""

import os
import signal
import socket

import pytest

from loregym import LoregymError

pytestmark = pytest.mark.slow

cluster_utils = pytest.importorskip("ray.cluster_utils", reason="needs the ray extra")


@pytest.fixture
def address(monkeypatch, tmp_path):
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")
    # Ray then listens on loopback alone.
    monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
    # Even with both off, this process would ask cloud metadata addresses, and tell Ray that
    # reporting is off.
    monkeypatch.setattr("ray._private.node.Node.start_api_server", lambda *_, **__: None)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0,1")
    monkeypatch.chdir(tmp_path)  # The nodes cannot see the user's agents.
    node = {"num_cpus": 1, "node_ip_address": "127.0.0.1", "object_store_memory": 80 * 2**20}
    for tries_left in (2, 1, 0):
        cluster = cluster_utils.Cluster()
        try:
            cluster.add_node(**node, include_dashboard=False)
            cluster.add_node(**node)
            break
        except (
            Exception
        ) as error:  # A node gives its helpers 15 seconds, which a busy machine can miss.
            cluster.shutdown()
            if not tries_left or "timed out" not in str(error).lower():
                raise
    yield cluster.address
    cluster.shutdown()


def test_a_wrong_address_is_refused_at_once(desk, tmp_path):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(LoregymError, match=r"cannot join a Ray cluster at '127.*refused"):
            desk.run("bandit", tmp_path, "random", ray=f"127.0.0.1:{deaf.getsockname()[1]}")


@pytest.mark.usefixtures("jobs_in_process")
def test_with_a_worker_killed_the_cluster_gives_the_same_entries(desk, address, tmp_path):
    command = (
        "benchmark",
        "bandit.toml",
        "--agent",
        "mine:slow",
        "--set",
        f"marks={tmp_path}",
        "--out",
    )
    process = desk.start(*command, tmp_path / "ray", "--ray", address)
    desk.wait_for(lambda: len(list(tmp_path.glob("*.pids"))) == 2 or process.poll() is not None)
    job, worker = map(int, next(tmp_path.glob("*.pids")).stem.split("-"))
    assert worker != process.pid
    os.kill(worker, signal.SIGKILL)
    desk.wait_for(lambda: desk.is_gone(job), 20)
    (tmp_path / "go").touch()
    assert "3 new, and 0" in process.communicate(timeout=200)[0]
    assert len(list(tmp_path.glob("*.pids"))) == 4  # One job began twice.
    assert {path.read_text() for path in tmp_path.glob("*.pids")} == {""}  # None saw a GPU.

    trained = ("benchmark", "bandit.toml", "--agent", "ppo-env", "--seeds", 1, "--out")
    assert desk.command(*trained, tmp_path / "ray", "--ray", address)[0] == 0
    desk.run("bandit", tmp_path / "local", "mine:slow", settings={"marks": str(tmp_path)})
    desk.run("bandit", tmp_path / "local", "ppo-env", seeds=1)
    assert len(desk.evidence(tmp_path / "local")) == 4
    assert desk.evidence(tmp_path / "ray") == desk.evidence(tmp_path / "local")
    assert not (tmp_path / "ray" / "runs").exists()
