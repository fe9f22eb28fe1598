import os
import shutil
from pathlib import Path

import pytest

from termnmt.text.contest import sample_folder


@pytest.fixture(scope="session")
def real_data():
    folder = Path(os.environ.get("TERMNMT_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("the public data sets are absent")
    return folder


@pytest.fixture(scope="session")
def sample():
    return sample_folder()


@pytest.fixture(scope="session")
def run():
    """Runs the command in this process; the result has exit_code, stdout and stderr."""
    from click.testing import CliRunner

    from termnmt_cli.main import main

    return lambda *args, input=None: CliRunner().invoke(
        main, [str(arg) for arg in args], input, catch_exceptions=False
    )


@pytest.fixture(scope="session")
def model(tmp_path_factory, sample):
    """The folder of a small en-zh model, trained on a copy of the sample that is not known as the sample.

    Its weights depend on the CPU and the number of threads. So a test may assert what the code guarantees, or
    what the model does on most of several lines, but never its wording of one.
    """
    from termnmt import train

    folder = tmp_path_factory.mktemp("trained")
    shutil.copytree(sample, folder / "contest")
    with (folder / "contest" / "train.txt").open("a", encoding="utf-8") as pairs:
        pairs.write("Good night.\t晚安。\n")
    train(folder / "contest", folder / "model", steps=450, batch_tokens=768, device="cpu")
    return folder / "model"


@pytest.fixture(scope="session")
def contest(model):
    return model.parent / "contest"


@pytest.fixture(scope="session")
def translator(model):
    from termnmt import Translator

    return Translator.load(model)


@pytest.fixture(scope="session")
def full_translator(model):
    """For comparing different batches: on some CPUs, int8 rounding lets a batch change a close choice."""
    from termnmt import Translator

    return Translator.load(model, precision="full")


@pytest.fixture(scope="session")
def doctor_lines(sample):
    """Twelve training sentences whose translation has 医生 for their one "doctor"."""
    from termnmt.text.parallel import read_pairs

    pairs = read_pairs(sample / "train.txt")
    return [source for source, target in pairs if source.count(" doctor ") == target.count("医") == 1][:12]
