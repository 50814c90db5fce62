"""Print every published figure as Markdown, or only those of the parts that are named."""

import sys
from importlib import import_module

TIMINGS = ("kernels", "peers", "qsm", "extraction", "thesis", "sizes", "scaling", "dask_settings")
TIMINGS += ("report", "reconstruction", "large_plot")
TABLES = {"accuracy": "tables", "forest": "forest_tables"}

if __name__ == "__main__":
    for part in sys.argv[1:] or (*TIMINGS, *TABLES):
        print(f"\n## {part}\n")
        if part in TABLES:
            print(*getattr(import_module("benchmarks.accuracy"), TABLES[part])(), sep="\n\n")
            continue
        print("| Work | Measured | Target |\n|---|---|---|")
        for figure in import_module(f"benchmarks.{part}").measure():
            verdict = "" if figure.met else " **(missed)**"
            print(f"| {figure.work} | {figure.measured}{verdict} | {figure.target} |", flush=True)
