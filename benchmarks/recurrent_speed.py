"""Recurrent training speed, against JoeyNMT with the same shape, subwords and batch size."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path
from statistics import median

import msgspec
import torch

from common import arguments, print_table
from termnmt import TrainConfig, train
from termnmt.presets import PRESETS, RecurrentShape
from termnmt.store import SavedModel
from termnmt.text.files import write_lines
from termnmt.text.parallel import read_corpus

# Installed without their dependencies, so that JoeyNMT runs on the same torch.
_PEER = (
    "joeynmt==2.3.0 importlib_metadata==8.5.0 zipp subword-nmt tensorboard protobuf absl-py plotly narwhals"
)
_STEPS, _BATCH_TOKENS, _DROPOUT = 100, 2048, 0.1


def joey_settings(shape: RecurrentShape, folder: Path) -> dict:
    side = {"level": "word", "lowercase": False, "max_length": 100}
    stack = {"type": "recurrent", "rnn_type": shape.cell, "hidden_size": shape.width, "num_layers": 1}
    stack |= {"embeddings": {"embedding_dim": shape.width}, "hidden_dropout": _DROPOUT}
    attention = "bahdanau" if shape.attention == "bahdanau" else "luong"
    return {
        "name": "peer",
        "joeynmt_version": "2.3.0",
        "model_dir": str(folder / "model"),
        "use_cuda": False,
        "data": {
            "train": str(folder / "train"),
            "dev": str(folder / "train"),
            "dataset_type": "plain",
            "src": side | {"lang": "en"},
            "trg": side | {"lang": "zh"},
        },
        "testing": {"eval_metrics": ["bleu"]},
        "training": {
            "optimizer": "adam",
            "learning_rate": 0.001,
            "scheduling": "exponential",
            "batch_size": _BATCH_TOKENS,
            "batch_type": "token",
            "updates": _STEPS,
            "epochs": 9,
            "logging_freq": 20,
            "validation_freq": 10**6,
            "overwrite": True,
        },
        "model": {
            "tied_softmax": True,
            "encoder": stack | {"bidirectional": shape.bidirectional},
            "decoder": stack | {"attention": attention, "input_feeding": True, "init_hidden": "bridge"},
        },
    }


def joey_speed(shape: RecurrentShape, ours: Path, pairs: list[tuple[str, str]], work: Path) -> float:
    peer, folder = work / "joeynmt", work / "joeynmt-run"
    if not peer.exists():
        subprocess.run(
            [sys.executable, "-m", "pip", "install", "--no-deps", "--target", peer, *_PEER.split()],
            check=True,
        )
    folder.mkdir(exist_ok=True)
    vocabulary = SavedModel.load(ours, torch.device("cpu")).vocabulary
    write_lines(
        folder / "train.en", (" ".join(map(str, vocabulary.encode_source(" " + s))) for s, _ in pairs)
    )
    write_lines(folder / "train.zh", (" ".join(map(str, vocabulary.encode_target(t))) for _, t in pairs))
    (folder / "settings.yaml").write_text(json.dumps(joey_settings(shape, folder)))
    command = [sys.executable, "-m", "joeynmt", "train", folder / "settings.yaml", "--skip-test"]
    log = subprocess.run(
        command, env=os.environ | {"PYTHONPATH": str(peer)}, capture_output=True, text=True
    ).stderr
    speeds = re.findall(r"Tokens per Sec:\s*(\d+)", log)
    return median(map(int, speeds)) if speeds else sys.exit(log)


if __name__ == "__main__":
    args = arguments(__doc__).parse_args()
    folder, ours = args.data / "tatoeba-en-zh", args.work / "recurrent-speed"
    rows = []
    for preset in ("lstm-luong", "bigru-bahdanau"):
        shape = msgspec.structs.replace(PRESETS[preset].shape, bidirectional=True)  # JoeyNMT runs no other
        settings = {
            "config": TrainConfig(model=shape),
            "steps": _STEPS,
            "batch_tokens": _BATCH_TOKENS,
            "dropout": _DROPOUT,
        }
        speeds = [
            train(
                folder, ours, overwrite=True, device="cpu", precision=precision, **settings
            ).tokens_per_second
            for precision in ("auto", "fp32")
        ]
        peer = joey_speed(shape, ours, read_corpus(folder).pairs, args.work)
        rows.append([shape, f"{peer:,.0f}", *(f"{speed:,.0f} ({speed / peer:.1f}×)" for speed in speeds)])
    print_table(["Target: 2×", "JoeyNMT", "termnmt", "termnmt in fp32"], rows)
