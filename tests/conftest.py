import os
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings

from evenhand.cli.main import main

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")

REAL_DATA = Path(os.environ.get("EVENHAND_DATA", Path(__file__).parents[2] / "shared" / "data"))


@pytest.fixture(scope="session")
def real_data():
    """The folder of public data sets that the project may not ship."""
    if not REAL_DATA.is_dir():
        pytest.skip("the public data sets are absent; set EVENHAND_DATA to their folder")
    return REAL_DATA


@dataclass
class Run:
    status: int
    out: str
    err: str


@pytest.fixture
def cli(capsys):
    """Run the command line in this process."""

    def run(*arguments):
        status = main([str(argument) for argument in arguments])
        return Run(status, *capsys.readouterr())

    return run
