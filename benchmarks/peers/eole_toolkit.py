"""Eole, the successor of OpenNMT-py."""

import re
from collections import Counter
from collections.abc import Sequence

from peers.toolkit import BEAM, LONGEST_OUTPUT, SIDES, Toolkit
from termnmt.models.presets import TransformerShape
from termnmt.text.files import read_lines
from termnmt.text.outputs import write_lines
from termnmt.text.parallel import Pair


class Eole(Toolkit):
    package = "eole"
    module = "eole.bin.main"
    report_line = re.compile(r"Step\s*(?P<step>\d+).*/\s*(?P<speed>\d+) tok/s")

    def prepare(self, pairs: Sequence[Pair], checkpoints: bool) -> list[object]:
        self._write_pairs("train", pairs)
        for side, lines in zip(SIDES, zip(*pairs)):  # spares it the start-up of `eole build_vocab`
            counts = Counter(piece for line in lines for piece in line.split(" "))
            write_lines(self.folder / f"vocabulary.{side}", (piece for piece, _ in counts.most_common()))
        settings = {
            "seed": 1,
            "report_every": self.recipe.report_steps,
            "src_vocab": "vocabulary.source",
            "tgt_vocab": "vocabulary.target",
            "vocab_size_multiple": 8,
            "data": {"corpus": {"path_src": "train.source", "path_tgt": "train.target"}},
            "training": self._training(len(pairs), checkpoints),
            "model": self._model(),
        }
        return ["train", "-config", self._write_settings("train", settings)]

    def translate(self, step: int, lines: Sequence[str]) -> list[str]:
        source, output = self.folder / "input.txt", self.folder / "output.txt"
        write_lines(source, lines)
        settings = {
            "model_path": f"model/step_{step}",
            "src": str(source),
            "output": str(output),
            "beam_size": BEAM,
            "alpha": 1.5,  # briefly trained models translate too short
            "ratio": 1.5,  # or else the search ends with its best beam, whatever alpha is
            "max_length": LONGEST_OUTPUT,
            "ban_unk_token": True,
            "batch_size": 64,
            "compute_dtype": "fp32",
            "self_attn_backend": "pytorch",
        }
        self._run("predict", "-config", self._write_settings("translate", settings))
        return read_lines(output)

    def _training(self, pairs: int, checkpoints: bool) -> dict:
        recipe = self.recipe
        dropout = {0: 0.0} | {recipe.dropout_from: recipe.dropout}
        moving_average = {"average_decay": 0.0001, "average_every": 2}  # of the weights that it saves
        return {
            "model_path": "model",
            "save_checkpoint_steps": recipe.report_steps if checkpoints else 0,
            "train_steps": 10**6,
            "num_workers": 0,  # the cores are better spent on the model
            "bucket_size": pairs,
            "batch_type": "tokens",
            "batch_size": recipe.batch_tokens,
            "batch_size_multiple": 8,
            "normalization": "tokens",
            "compute_dtype": "bf16" if recipe.bf16 else "fp32",
            "self_attn_backend": "pytorch",
            "optim": "adam",
            "adam_beta2": 0.98,
            "decay_method": "noam",
            "learning_rate": recipe.rate * (recipe.shape.width * recipe.warmup_steps) ** 0.5,
            "warmup_steps": recipe.warmup_steps,
            "max_grad_norm": 0,
            "param_init_method": "normal",
            "param_init": recipe.initial_deviation,
            "label_smoothing": recipe.label_smoothing,
            "dropout_steps": list(dropout),
            "dropout": list(dropout.values()),
            "attention_dropout": [0.0] * len(dropout),
            "log_attention_entropy": False,
        } | (moving_average if checkpoints else {})

    def _model(self) -> dict:
        shape = self.recipe.shape
        assert isinstance(shape, TransformerShape)
        rotary = self.recipe.rotary
        embeddings = {
            "word_vec_size": shape.width,
            "position_encoding_type": "Rotary" if rotary else "SinusoidalInterleaved",
            "normalize": rotary,  # scales them, as its sinusoids do anyway
        }
        return {
            "architecture": "transformer",
            "hidden_size": shape.width,
            "heads": shape.heads,
            "transformer_ff": shape.feed_forward,
            "share_decoder_embeddings": True,
            "embeddings": embeddings,
            "encoder": {"layers": shape.encoder_layers},
            "decoder": {"layers": shape.decoder_layers},
        } | ({"rope_config": {"rotary_theta": 10_000}} if rotary else {})  # unless set, it fails to reload
