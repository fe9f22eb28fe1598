import os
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
