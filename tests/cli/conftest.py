import sys
from dataclasses import dataclass

import pytest

from die1va_dask.cli.main import main


@dataclass
class Result:
    status: int
    out: str
    err: str


@pytest.fixture
def die1va(tmp_path, monkeypatch, capfd):
    """Run the command in this process, in a folder whose name has a space and an accent."""
    (folder := tmp_path / "métsä run").mkdir()
    monkeypatch.chdir(folder)

    def run(*args, status=0):
        monkeypatch.setattr(sys, "argv", ["die1va", *map(str, args)])
        with pytest.raises(SystemExit) as stop:
            main()
        result = Result(stop.value.code, *capfd.readouterr())
        assert status in (None, result.status), result.out + result.err
        return result

    return run
