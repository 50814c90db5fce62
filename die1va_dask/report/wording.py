"""Numbers and counts in words, the same on the terminal and in the report."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from die1va_dask.study.names import shown
from die1va_dask.tables.text import counted, grouped, listing

Interval = Sequence[float] | np.ndarray


def percent(value: float, digits: int = 1) -> str:
    return "-" if np.isnan(value) else f"{value:.{digits}%}"


def signed(value: float) -> str:
    return "-" if np.isnan(value) else f"{value:+.2f}"


def span(interval: Interval) -> str:
    return " to ".join(map(percent, interval))


def with_interval(value: float, interval: Interval) -> str:
    return f"{percent(value)} (95% interval {span(interval)})"


def gap(difference: float, interval: Interval) -> str:
    """A difference between two shares, in percentage points."""
    return f"{100 * difference:+.1f} ({100 * interval[0]:+.1f} to {100 * interval[1]:+.1f})"


def duration(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    if hours:
        return f"{hours} h {minutes} min"
    return f"{minutes} min {rest} s" if minutes else f"{rest} s"


def in_words(items: Iterable[object], last: str = "and", most: int | None = None) -> str:
    """A list as a sentence has it: "a, b and c"."""
    texts = list(map(str, items))
    if most is not None and len(texts) > most + 1:
        texts[most:] = [f"{len(texts) - most:,} more"]
    return f" {last} ".join(filter(None, [", ".join(texts[:-1]), *texts[-1:]]))


def spelled(value: Any) -> str:
    """Settings on one line, without those that are not set."""
    if isinstance(value, list):
        return f"[{', '.join(map(spelled, value))}]"
    if not isinstance(value, dict):
        return shown(value)
    given = {key: each for key, each in value.items() if key != "class" and each not in (None, [])}
    text = ", ".join(f"{key}={spelled(each)}" for key, each in given.items())
    return f"{value['class']}({text})" if "class" in value else text


def trees_noun(simulated: bool) -> str:
    return "simulated trees" if simulated else "trees"


def left_out_sentence(entry: dict[str, Any]) -> str:
    """One entry of a cube's `left_out`."""
    names = f" ({', '.join(entry['species'])})" if entry["species"] else ""
    count = (entry["trees"], "tree") if entry["trees"] else (entry["samples"], "model")
    return f"{counted(*count)}: {entry['reason']}{names}"


def dropped_sentences(dropped: Mapping[str, Mapping[str, int]]) -> Iterator[str]:
    """From each method's counts by reason, one sentence for the methods that drop the same."""
    reasons = {
        method: ", ".join(f"{count:,} ({reason})" for reason, count in counts.items() if count)
        for method, counts in dropped.items()
    }
    for text, methods in grouped(reasons, reasons.__getitem__).items():
        if text:
            yield f"Features that {listing(methods, 3)} left out, on all trees: {text}."
