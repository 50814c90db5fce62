"""Print every published figure as Markdown, or only those of the parts that are named."""

import sys
from importlib import import_module

TIMINGS = ("kernels", "peers", "qsm", "extraction", "thesis", "sizes", "scaling", "dask_settings")
TIMINGS += ("report", "reconstruction", "large_plot", "default_costs", "inventory")
TABLES = {
    "accuracy": "accuracy.tables",
    "planted": "accuracy.planted_tables",
    "seidel": "seidel.tables",
    "carrying": "seidel.carrying_tables",
    "compact": "compact.tables",
    "totals": "inventory.tables",
    "unseen": "unseen.tables",
    "forest": "accuracy.forest_tables",
}

if __name__ == "__main__":
    for part in sys.argv[1:] or (*TIMINGS, *TABLES):
        print(f"\n## {part}\n")
        if part in TABLES:
            module, function = TABLES[part].split(".")
            for table in getattr(import_module(f"benchmarks.{module}"), function)():
                print(table, end="\n\n", flush=True)
            continue
        print("| Work | Measured | Target |\n|---|---|---|")
        for figure in import_module(f"benchmarks.{part}").measure():
            verdict = "" if figure.met else " **(missed)**"
            print(f"| {figure.work} | {figure.measured}{verdict} | {figure.target} |", flush=True)
