"""On a terminal, progress is a bar for each stage."""

import sys

from die1va_dask.cli.terminal import progress_display
from die1va_dask.runtime.events import Advanced, Planned


def test_a_bar_counts_on_from_a_resume_and_starts_again_for_the_next_plot(capsys, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    with progress_display() as show:
        show(Planned(stage="fit", total=10, done=4))
        show(Advanced(stage="fit", count=3))
        for total in (50, 20):
            show(Planned(stage="tree", total=total, done=0))
            show(Advanced(stage="tree", count=5))
    shown = capsys.readouterr().out
    assert "7/10" in shown
    assert "5/20" in shown
