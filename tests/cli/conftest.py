import shlex
from pathlib import Path
from typing import NamedTuple

import pytest

from spectralgcn.cli import main


class Run(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    """Runs a command line in a folder that holds the path a - b - c and two signals on it."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("FORCE_COLOR", raising=False)
    Path("roads.csv").write_text("source,target\na,b\nb,c\n")
    Path("readings.csv").write_text("node,impulse,level\nc,0,7\na,1,7\nb,0,7\n")

    def run(line):
        with pytest.raises(SystemExit) as stop:
            main(shlex.split(line))
        return Run(stop.value.code, *capsys.readouterr())

    return run
