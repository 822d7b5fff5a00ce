"""What is particular to Ray: starting it privately, joining it, and leaving things as they were."""

import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from test_workers_support import has_ended, wait_until

from automl.errors import SearchError
from automl.workers import start_workers
from automl.workers.environment import child_environment

PRIVATE_RAY_TWICE = """
import ctypes, ipaddress, logging, os, pathlib, random, signal, sys, time
import psutil, ray
from automl.workers import start_workers

def state():
    logger = logging.getLogger("ray")
    return dict(os.environ), os.getpgrp(), random.getstate(), logger.level, list(logger.handlers)

def look_around(_):
    return pathlib.Path.home(), (pathlib.Path.home() / "ray_bootstrap_config.yaml").exists()

def outcome_of(job):
    workers.submit(0, job)
    return workers.collect(60)[0]

terminations = []
signal.signal(signal.SIGTERM, lambda *_: terminations.append(1))
before = state()

with start_workers("local", 1) as workers:
    home, skips_cloud_look_up = outcome_of(look_around).value
    assert skips_cloud_look_up
    assert outcome_of(lambda _: os._exit(1)).error
    started = psutil.Process().children(recursive=True)
    hosts = set()
    for process in [psutil.Process(), *started]:
        try:
            hosts |= {link.laddr.ip.removeprefix("::ffff:") for link in process.net_connections()}
        except psutil.NoSuchProcess:
            pass
    assert all(ipaddress.ip_address(host).is_loopback for host in hosts), hosts
    signal.raise_signal(signal.SIGTERM)

signal.raise_signal(signal.SIGTERM)
assert terminations == [1, 1]
assert state() == before
assert not ray.is_initialized()
assert not home.exists()

workers = start_workers("local", 1)
home, _ = outcome_of(look_around).value
workers.submit(0, lambda _: ((home / "hanging").touch(), ctypes.PyDLL(None).sleep(600)))
while not (home / "hanging").exists():
    time.sleep(0.01)
started += psutil.Process().children(recursive=True)
print(home, *(process.pid for process in started), flush=True)
os.kill(os.getpid(), signal.SIGKILL)
"""


@pytest.fixture
def dead_address():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{reserved.getsockname()[1]}"


def test_a_private_ray_is_quiet_and_leaves_nothing_even_when_killed(tmp_path, dead_address):
    environment = child_environment() | {"HOME": str(tmp_path), "RAY_ADDRESS": dead_address}
    command = [sys.executable, "-c", PRIVATE_RAY_TWICE]
    driver = subprocess.run(
        command, env=environment, cwd=tmp_path, capture_output=True, text=True, timeout=240
    )
    assert driver.stderr == ""
    home, *pids = driver.stdout.split()
    wait_until(lambda: all(has_ended(int(pid)) for pid in pids))
    assert not Path(home).exists()
    assert list(tmp_path.iterdir()) == []


def test_an_unreachable_address_is_reported(dead_address, monkeypatch):
    with pytest.raises(SearchError, match=dead_address):
        start_workers(dead_address, None)
    with pytest.raises(SearchError, match="host:port"):
        start_workers("locl", None)
    monkeypatch.setenv("RAY_ADDRESS", dead_address)
    with pytest.raises(SearchError, match=dead_address):
        start_workers(None, None)


def test_a_head_that_fails_to_start_is_reported(monkeypatch):
    monkeypatch.setattr(sys, "executable", "false")
    with pytest.raises(SearchError, match="private Ray"):
        start_workers("local", 1)


def test_a_port_that_is_not_rays_is_reported():
    with socket.create_server(("127.0.0.1", 0)) as server, ThreadPoolExecutor(1) as background:
        starting = background.submit(start_workers, f"127.0.0.1:{server.getsockname()[1]}", None)
        with server.accept()[0] as link:
            link.sendall(b"HTTP/1.1 400 Bad Request\r\n\r\n")
            with pytest.raises(SearchError, match="not a Ray head"):
                starting.result()
