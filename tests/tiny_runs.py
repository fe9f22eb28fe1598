"""Runs that take a fraction of a second."""

from termnmt.text.contest import sample_folder
from termnmt.text.parallel import read_corpus

SHAPE = {
    "kind": "transformer",
    "width": 16,
    "heads": 2,
    "feed_forward": 32,
    "encoder_layers": 1,
    "decoder_layers": 1,
}
SETTINGS = {"batch_tokens": 96, "dropout": 0.1, "warmup_steps": 3, "precision": "fp32"}


def write_pairs(folder, first=0, name="pairs.tsv"):
    path = folder / name
    pairs = read_corpus(sample_folder()).pairs[first::130]
    path.write_text("".join(f"{source}\t{target}\n" for source, target in pairs), encoding="utf-8")
    return path


def write_config(folder):
    def lines(table):
        return "".join(f"{name} = {value!r}\n" for name, value in table.items())

    path = folder / "tiny.toml"
    path.write_text(f"{lines(SETTINGS)}[model]\n{lines(SHAPE)}")
    return path


def tiny_config():
    from termnmt import TrainConfig

    return TrainConfig().updated(model=SHAPE, **SETTINGS)


def learnt(folder):
    """The model's weights, and the latest ones with the optimiser's state."""
    return [(folder / name).read_bytes() for name in ("model.safetensors", "resume/state.safetensors")]
