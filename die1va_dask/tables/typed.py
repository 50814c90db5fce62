"""Files whose columns carry their own types: Parquet and MATLAB."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from die1va_dask.errors import InputError
from die1va_dask.tables.cells import EMPTY, NUMBER, parse_cells
from die1va_dask.tables.matlab.variables import read_variables
from die1va_dask.tables.table import NotATable, Table, Wanted, cell_text, check_size
from die1va_dask.tables.text import tidy

_BATCH_CELLS = 2**21


def read_parquet(path: Path, wanted: Wanted) -> Table:
    with pq.ParquetFile(path) as file:
        stored = file.schema_arrow.names
        n_rows = file.metadata.num_rows
        check_size(path, n_rows * len(stored))
        if len(set(stored)) < len(stored):
            raise InputError(f"{path} has several columns of the same name")
        names = [tidy(name) for name in stored]
        keep_text = wanted.text_columns(names)
        values = np.full((n_rows, len(names)), np.nan, order="F")
        text_columns = {}
        step = max(1, _BATCH_CELLS // max(n_rows, 1))
        for start in range(0, len(names), step):
            columns = file.read(stored[start : start + step], use_threads=False).columns
            for index, column in enumerate(columns, start):
                numeric = pa.types.is_floating(column.type) or pa.types.is_integer(column.type)
                if numeric and not keep_text[index]:
                    values[:, index] = column.to_numpy()
                else:
                    text_columns[index] = [cell_text(cell) for cell in column.to_pylist()]
    return _table(path, names, values, text_columns)


def read_matlab(path: Path, wanted: Wanted) -> Table:
    """A matrix `X` with a row per sample, and its labels `Y`, which become a column."""
    from scipy.sparse import issparse  # slow to import, and seldom needed

    try:
        with path.open("rb") as file:
            variables = read_variables(file, lambda name, _: name in ("X", "Y"))
    except InputError as error:
        raise NotATable(f"{path}: {error}") from None
    if "X" not in variables:
        raise NotATable(f"{path} holds no matrix X with labels Y")
    matrix = variables["X"]
    if issparse(matrix):
        check_size(path, matrix.shape[0] * matrix.shape[1])
        matrix = matrix.toarray()
    matrix = np.asarray(matrix)
    labels = np.atleast_1d(np.array(variables.get("Y", []), dtype=object))
    if matrix.dtype.kind not in "biuf" or matrix.ndim > 2 or not matrix.size:
        raise InputError(f"{path}: X is not a matrix of real numbers")
    if matrix.ndim < 2:  # the reader drops dimensions of length one
        matrix = matrix.reshape((-1, 1) if len(labels) > 1 else (1, -1))
    check_size(path, matrix.size)
    n_rows, n_columns = matrix.shape
    if "Y" in variables and labels.shape != (n_rows,):
        raise InputError(
            f"{path}: Y must hold one label for each of the {n_rows} rows of X, "
            f"but has shape {labels.shape}"
        )
    names = [f"X{column + 1}" for column in range(n_columns)]
    if "Y" not in variables:
        return _table(path, names, matrix.astype(float, copy=False), {})
    values = np.empty((n_rows, n_columns + 1), order="F")
    values[:, :-1] = matrix
    return _table(path, [*names, "Y"], values, {n_columns: list(map(cell_text, labels))})


def _table(
    path: Path, names: list[str], values: np.ndarray, text_columns: dict[int, list[str]]
) -> Table:
    if not values.size:
        raise NotATable(f"{path} is empty")
    kinds = np.where(np.isnan(values), np.int8(EMPTY), np.int8(NUMBER))
    for column, cells in text_columns.items():
        values[:, column], kinds[:, column] = parse_cells(pa.array(cells, pa.string()))
    texts = {column: dict(enumerate(cells, 1)) for column, cells in text_columns.items()}
    rows = np.arange(1, len(values) + 1)
    return Table(path, names, values, kinds, rows, np.full(len(rows), len(names)), texts)
