"""Which rows take part, and their weights."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from bvs._errors import InputError, listing
from bvs._types import BoolArray, FloatArray
from bvs.design import cells


def missing_cells(columns: Iterable[pd.Series], rows: int) -> tuple[BoolArray, list[str]]:
    """Flag the rows with a missing cell, and name the columns that have one, the worst first."""
    incomplete = np.zeros(rows, dtype=bool)
    counts = {}
    for column in columns:
        absent = cells.missing(column)
        if absent.any():
            incomplete |= absent
            counts[str(column.name)] = -int(absent.sum())
    return incomplete, sorted(counts, key=counts.__getitem__)


def complete_rows(columns: Iterable[pd.Series], rows: int) -> tuple[BoolArray, list[str]]:
    """Flag the rows to fit on, with a caution if some are lost."""
    incomplete, culprits = missing_cells(columns, rows)
    lost = f"{incomplete.sum():,} of {rows:,} rows"
    if incomplete.sum() > rows / 2:
        raise InputError(
            f"Missing values in {listing(culprits)} would lose {lost}. Leave those columns out, or impute them."
        )
    return ~incomplete, [f"Left out {lost} for missing values in {listing(culprits)}."] if culprits else []


def finite_numbers(column: pd.Series) -> FloatArray:
    values = cells.to_numbers(column)
    cells.check_finite(values, str(column.name), column)
    return values


def check_weights(column: pd.Series) -> FloatArray:
    weights = finite_numbers(column)
    if (weights < 0).any():
        raise InputError(
            f"The weights ({column.name!r}) are negative in {cells.row_name(column, np.argmax(weights < 0))}. "
            "Weights are precisions: use 0 to leave a row out."
        )
    return weights
