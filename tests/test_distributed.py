import os
import socket
import subprocess
import sys

import pytest
import torch
from safetensors.torch import load_file

from termnmt import train
from termnmt.models.presets import ALIGNED
from termnmt.training.distributed import World
from termnmt.training.stopping import Stop
from tiny_runs import SHAPE, tiny_config, write_pairs


def torchrun(*args):
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
    launcher = f"-m torch.distributed.run --nproc-per-node 2 --master-addr 127.0.0.1 --master-port {port}"
    loopback = {"linux": {"GLOO_SOCKET_IFNAME": "lo"}, "darwin": {"GLOO_SOCKET_IFNAME": "lo0"}}
    return subprocess.run(
        [sys.executable, *launcher.split(), "-m", "termnmt_cli", *map(str, args)],
        env=os.environ | {"OMP_NUM_THREADS": "1"} | loopback.get(sys.platform, {}),
        capture_output=True,
        encoding="utf-8",
        timeout=600,
    )


def test_two_processes_resume_a_run_and_match_one_process(tmp_path, monkeypatch):
    monkeypatch.setattr(World, "batches_per_step", 2)  # as on two cores
    data, stop = write_pairs(tmp_path), Stop()
    settings = {
        "config": tiny_config().updated(model=SHAPE | {"style": ALIGNED}),
        "steps": 10,
        "device": "cpu",
    }
    train(data, tmp_path / "one", **settings)
    with pytest.raises(KeyboardInterrupt):
        train(
            data,
            tmp_path / "two",
            stop=stop,
            on_progress=lambda _: setattr(stop, "requested", True),
            **settings,
        )

    result = torchrun("train", "--model", tmp_path / "two", "--resume", "--device", "cpu")
    assert result.returncode == 0, result.stderr
    for once in ("Resuming at", "2 processes on cpu", "step 10,", "Saved the"):
        assert result.stderr.count(once) == 1
    one, two = (load_file(tmp_path / name / "resume" / "state.safetensors") for name in ("one", "two"))
    torch.testing.assert_close(one, two, rtol=1e-4, atol=1e-5)
