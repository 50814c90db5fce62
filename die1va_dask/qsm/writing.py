"""Write a cylinder model as CSV."""

import numpy as np

from die1va_dask.qsm.model import QSM

FORMAT = "die1va"


def as_csv(qsm: QSM) -> bytes:
    """A row for each cylinder. Numbers count from 1, as in R, so the root's parent is 0.

    Each number has the fewest digits that give it back exactly, so map coordinates lose nothing.
    """
    import pyarrow as pa  # Slow to load
    from pyarrow import csv

    columns = {
        "cylinder": np.arange(len(qsm.radius)) + 1,
        "parent_cylinder": qsm.parent + 1,
        **{f"start_{name}": qsm.start[:, axis] for axis, name in enumerate("xyz")},
        **{f"axis_{name}": qsm.axis[:, axis] for axis, name in enumerate("xyz")},
        "length": qsm.length,
        "radius": qsm.radius,
    }
    if qsm.branch is not None:
        columns["branch"] = qsm.branch + 1
    if qsm.order is not None:
        columns["branch_order"] = qsm.order
    text = pa.BufferOutputStream()
    csv.write_csv(pa.table(columns), text, csv.WriteOptions(include_header=False))
    return f"{','.join(columns)}\n".encode() + text.getvalue().to_pybytes()
