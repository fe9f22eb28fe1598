"""JoeyNMT, which on a CPU trains only in fp32."""

import random
import re
from collections.abc import Sequence

from peers.toolkit import BEAM, LONGEST_OUTPUT, SIDES, Toolkit
from termnmt.models.presets import TransformerShape
from termnmt.text.files import split_lines
from termnmt.text.parallel import Pair

_NEVER = 10**6
_SHUFFLES = 3  # epochs in the training file, each batched afresh


class JoeyNMT(Toolkit):
    """With its own batches: random sentences, padded to the longest."""

    package = module = "joeynmt"
    report_line = re.compile(r"Step:\s*(?P<step>\d+),.*Tokens per Sec:\s*(?P<speed>\d+)")
    _shuffles_itself = True

    def prepare(self, pairs: Sequence[Pair], checkpoints: bool) -> list[object]:
        self._write_pairs("train", pairs)
        self._write_pairs("dev", pairs[:1])  # it saves only after validating, so that is made all but free
        settings = self._settings()
        settings["training"]["validation_freq"] *= 1 if checkpoints else _NEVER
        settings["testing"] = {"max_output_length": 1}
        return ["train", self._write_settings("train", settings), "--skip-test"]

    def translate(self, step: int, lines: Sequence[str]) -> list[str]:
        model, settings = self.folder / "model", self._settings()
        for side, name in (("src", "src_vocab.txt"), ("trg", "trg_vocab.txt")):
            settings["data"][side]["voc_file"] = str(model / name)
        settings["testing"] = {
            "load_model": str(model / f"{step}.ckpt"),
            "beam_size": BEAM,
            "beam_alpha": 2.0,  # briefly trained models translate too short
            "min_output_length": 2,  # it fails on an empty translation
            "max_output_length": LONGEST_OUTPUT,
            "generate_unk": False,
        }
        path = self._write_settings("translate", settings)
        return split_lines(self._run("translate", path, stdin="\n".join(lines)))

    def _settings(self) -> dict:
        recipe = self.recipe
        source, target = ({"lang": side, "level": "word", "lowercase": False} for side in SIDES)
        return {
            "name": "peer",
            "joeynmt_version": "2.3.0",
            "model_dir": str(self.folder / "model"),
            "use_cuda": False,
            "data": {"train": "train", "dev": "dev", "dataset_type": "plain", "src": source, "trg": target},
            "training": {
                "optimizer": "adam",
                "adam_betas": [0.9, 0.98],
                "scheduling": "warmupinversesquareroot",
                "learning_rate": recipe.rate,
                "learning_rate_warmup": recipe.warmup_steps,
                "learning_rate_min": 0.0,
                "label_smoothing": recipe.label_smoothing,
                "normalization": "tokens",
                "batch_size": recipe.batch_tokens,
                "batch_type": "token",
                "shuffle": self._shuffles_itself,
                "epochs": _NEVER,
                "logging_freq": recipe.report_steps,
                "validation_freq": recipe.report_steps,
                "early_stopping_metric": "loss",
                "print_valid_sents": [],
                "keep_best_ckpts": -1,  # all
            },
            "model": self._model(),
        }

    def _model(self) -> dict:
        shape, dropout = self.recipe.shape, self.recipe.dropout
        embeddings = {"embedding_dim": shape.width}
        if isinstance(shape, TransformerShape):
            stack = {"type": "transformer", "num_heads": shape.heads, "ff_size": shape.feed_forward}
            stack |= {"layer_norm": "pre", "dropout": dropout}
            embeddings |= {"scale": True, "dropout": 0.0}
            encoder, decoder = {}, {}
        else:
            stack = {"type": "recurrent", "rnn_type": shape.cell, "hidden_dropout": dropout}
            encoder = {"bidirectional": shape.bidirectional}
            attention = "bahdanau" if shape.attention == "bahdanau" else "luong"
            decoder = {"attention": attention, "input_feeding": True, "init_hidden": "bridge"}
        stack |= {"hidden_size": shape.width, "embeddings": embeddings}
        return {
            "tied_softmax": True,
            "embed_initializer": "normal",
            "embed_init_weight": self.recipe.initial_deviation,
            "encoder": stack | encoder | {"num_layers": shape.encoder_layers},
            "decoder": stack | decoder | {"num_layers": shape.decoder_layers},
        }


class BucketedJoeyNMT(JoeyNMT):
    """JoeyNMT cannot group by length, so its file is put in an order that it cuts into such groups."""

    _shuffles_itself = False

    def prepare(self, pairs: Sequence[Pair], checkpoints: bool) -> list[object]:
        epochs = (_bucketed(pairs, self.recipe.batch_tokens, seed) for seed in range(_SHUFFLES))
        return super().prepare([pair for epoch in epochs for pair in epoch], checkpoints)


def _bucketed(pairs: Sequence[Pair], batch_tokens: int, seed: int) -> list[Pair]:
    def width(pair: Pair) -> int:
        return max(side.count(" ") for side in pair) + 2  # with the end mark

    rng = random.Random(seed)
    batches: list[list[Pair]] = [[]]
    for pair in sorted(rng.sample(pairs, len(pairs)), key=width):
        batches[-1].append(pair)
        if len(batches[-1]) * width(pair) >= batch_tokens:  # where JoeyNMT ends a batch
            batches.append([])
    batches.pop()  # one that is not full would shift every later cut
    rng.shuffle(batches)
    return [pair for batch in batches for pair in batch]
