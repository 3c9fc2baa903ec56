import logging

import numpy as np
import psutil
import pytest

from foci.methods.blocks.plan import BlockTuning
from foci.spaces.blocks import chunks
from foci.spaces.inputs import large


@pytest.fixture
def small_blocks(monkeypatch):
    """Makes a few thousand rows behave as many millions do: streamed, in many blocks, and far more than a coreset."""
    monkeypatch.setattr(large, "MOST_IN_MEMORY", 0)
    monkeypatch.setattr("foci.api.in_blocks.TUNING", BlockTuning(most_sample_values=0))
    monkeypatch.setattr(chunks, "block_height", lambda width: 300)


@pytest.fixture
def mapped(tmp_path, small_blocks):
    def save(array):
        path = tmp_path / f"{len(list(tmp_path.iterdir()))}.npy"
        np.save(path, array)
        return np.load(path, mmap_mode="r")

    return save


@pytest.fixture(scope="session")
def scheduler():
    """The address of a scheduler with two worker processes. Every port, the dashboards' too, is on the loopback."""
    from distributed import LocalCluster

    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "worker_dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, threads_per_worker=1, silence_logs=logging.CRITICAL, **loopback) as cluster:
        ours = psutil.Process()
        sockets = [socket for process in (ours, *ours.children()) for socket in process.net_connections()]
        assert {socket.laddr.ip for socket in sockets if socket.status == psutil.CONN_LISTEN} == {"127.0.0.1"}
        yield cluster.scheduler_address
