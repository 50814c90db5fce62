import pickle
import time

import numpy as np
import pytest

from die1va_dask.report.live.following import Follower
from die1va_dask.report.live.progress import Progress
from die1va_dask.report.live.state import state_of
from die1va_dask.runtime.events import (
    Advanced,
    Ended,
    FoldScored,
    MethodFailed,
    Notice,
    Planned,
    Searched,
    emit,
    logging_to,
)
from tests.report.samples import write_old_log
from tests.runtime.support import wait_for


def write_log(path, *events):
    with logging_to(path):
        for event in events:
            emit(event)


def test_a_log_may_be_missing_damaged_or_end_in_half_a_line(tmp_path):
    write_log(whole := tmp_path / "whole", Planned("fit", 9), Advanced("fit", 2), Advanced("fit"))
    follower = Follower(log := tmp_path / "events.jsonl")
    assert follower.catch_up().events == 0
    text = whole.read_bytes().replace(b"\n", b'\n\0\0\n{"event": "Later", "time": 1}\n7\n', 1)
    for end, done in ((10, []), (-10, [2]), (None, [3]), (None, [3])):
        log.write_bytes(text[:end])
        assert [stage.done for stage in follower.catch_up().stages.values()] == done


@pytest.mark.parametrize("cut", [0, 1, 15], ids=["stopped", "without its newline", "killed"])
def test_only_the_latest_command_in_a_log_counts(cut, tmp_path):
    earlier = Planned("extract", 5), Planned("fit", 9), FoldScored("m", 1, 4), Notice("old")
    write_log(log := tmp_path / "events.jsonl", *earlier, Ended(complete=False))
    log.write_bytes(log.read_bytes()[: -cut or None])
    watching = Follower(log)
    assert bool(watching.catch_up().ended) == (cut == 0)
    write_log(log, Planned("fit", 12, 4), Advanced("fit", 3), FoldScored("m", 3, 4))
    for progress in (watching.catch_up(), Follower(log).catch_up()):
        stages = {name: (stage.done, stage.total) for name, stage in progress.stages.items()}
        assert (stages, progress.ended, list(progress.notices)) == ({"fit": (7, 12)}, None, [])
        assert list(progress.methods["m"].scores) == [(1, 0.75, 0.75)]


def test_a_log_that_is_replaced_by_a_longer_one_is_read_from_its_start(tmp_path):
    write_log(log := tmp_path / "events.jsonl", Planned("fit", 9), Ended(complete=False))
    follower = Follower(log)
    assert follower.catch_up().ended
    log.unlink()
    time.sleep(0.05)  # a log is known by its first moment, and Windows' clock is coarse
    write_log(log, Planned("fit", 9, 4), *[Advanced("fit")] * 3)
    progress = follower.catch_up()
    assert (progress.stages["fit"].done, progress.ended) == (7, None)


def test_lines_that_a_refused_command_takes_back_are_forgotten(tmp_path):
    write_log(log := tmp_path / "events.jsonl", Planned("fit", 9), Ended(complete=True))
    before, follower = log.read_bytes(), Follower(log)
    write_log(log, Notice("refused"), Ended(complete=False))
    assert not follower.catch_up().ended.complete
    log.write_bytes(before)
    assert follower.catch_up().ended.complete
    log.unlink()
    assert follower.catch_up().events == 0


def test_a_run_on_another_machine_is_judged_by_its_heartbeat_whatever_its_clock(
    tmp_path, monkeypatch
):
    monkeypatch.setattr("die1va_dask.runtime.events.HEARTBEAT_SECONDS", 0.05)
    write_old_log(log := tmp_path / "events.jsonl", host="another")
    follower = Follower(log)
    follower.catch_up()
    assert state_of(follower) == "silent"
    with log.open("a") as file:
        file.write('{"event": "Alive", "time": 1003}\n')
    follower.catch_up()
    assert state_of(follower) == "going"
    with logging_to(log):
        wait_for(lambda: log.read_text().count("Alive") > 3)


def test_a_failed_method_leaves_the_scores_and_the_time_left():
    progress = Progress()
    for event in (Planned("fit", 12), FoldScored("a", 1, 2), MethodFailed("a", "why", 5, 2)):
        progress.add(event, 1000)
    progress.add(Advanced("fit"), 1010)
    assert (progress.methods, progress.stages["fit"].seconds_left(1010)) == ({}, 60)


def test_time_left_ignores_steps_that_were_resumed():
    progress = Progress()
    progress.add(Planned("fit", 100, 90), 1000)
    assert progress.stages["fit"].seconds_left(1005) is None
    progress.add(Advanced("fit", 2), 1020)
    assert [progress.stages["fit"].seconds_left(now) for now in (1020, 1024, 2000)] == [80, 76, 70]


def test_the_rate_is_steady_when_searches_end_in_bursts():
    progress = Progress()
    progress.add(Planned("fit", 1), 1000)
    for moment in np.repeat(np.arange(1030, 1200, 30), 5):
        progress.add(Searched("refine", "oak", [0.1], 600), moment)
    assert progress.rates()[1].tolist() == pytest.approx([100] * 6)


def test_refining_takes_the_place_of_seeding():
    progress = Progress()
    for stage, losses in (("seed", [0.5]), ("refine", [0.4, 0.3]), ("seed", [0.6]), ("refine", [])):
        progress.add(Searched(stage, "oak", losses, 1, "m"), 1000)
    assert list(progress.methods["m"].trails["oak"]) == [[(1, 0.4), (2, 0.3)]]


def test_memory_does_not_grow_with_the_log():
    progress, sizes = Progress(), []
    for second in range(1, 10_001):
        search = Searched("refine", "oak", [0.5] * second, 10, "m")
        for event in (search, FoldScored("m", 3, 4), Notice("news")):
            progress.add(event, second)
        if second in (1000, 10_000):
            sizes.append(len(pickle.dumps(progress)))
    assert sizes[1] < 1.2 * sizes[0]
    assert progress.methods["m"].scores[-1] == (10_000, 0.75, 0.75)
