"""A real Dask scheduler with two worker processes, on loopback."""

import os
import signal

import pytest
from distributed import Client, LocalCluster

import smds_cli
from smds_cli.ingest import appending


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with LocalCluster(n_workers=2, **options) as cluster, Client(cluster) as client:
        yield client


@pytest.mark.parametrize("kill", [False, True])
def test_a_cluster_gives_the_same_bytes(client, write, site_log, tmp_path, monkeypatch, kill):
    monkeypatch.setattr(appending, "CHUNK_BYTES", 30_000)
    victims = [min(client.run(os.getpid).values())] if kill else []

    def progress(stage, done, total):
        if victims and done > len(site_log) // 2:
            os.kill(victims.pop(), signal.SIGKILL)

    path, address = write(site_log), client.scheduler.address
    smds_cli.mine(path, batch_size=100, output=tmp_path / "here")
    smds_cli.mine(
        path, batch_size=100, output=tmp_path / "there", scheduler=address, progress=progress
    )
    here, there = (
        {p.name: p.read_bytes() for p in (tmp_path / n).iterdir()} for n in ("here", "there")
    )
    assert (here == there, len(here), victims) == (True, 8, [])
