"""Which rows take part, and their weights."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from bvs._errors import InputError, listing
from bvs._types import BoolArray, FloatArray
from bvs.design import cells


def missing_cells(columns: Iterable[pd.Series], wanted: BoolArray) -> tuple[BoolArray, list[str]]:
    """Flag the wanted rows with a missing cell, and name the columns that have one, the worst first."""
    incomplete = np.zeros(len(wanted), dtype=bool)
    counts = {}
    for column in columns:
        absent = cells.missing(column) & wanted
        if absent.any():
            incomplete |= absent
            counts[str(column.name)] = -int(absent.sum())
    return incomplete, sorted(counts, key=counts.__getitem__)


def complete_rows(columns: Iterable[pd.Series], wanted: BoolArray) -> tuple[BoolArray, list[str]]:
    """Flag the rows to fit on, with a caution if some that are wanted are lost."""
    incomplete, culprits = missing_cells(columns, wanted)
    lost = f"{incomplete.sum():,} of {wanted.sum():,} rows"
    if incomplete.sum() > wanted.sum() / 2:
        raise InputError(
            f"Missing values in {listing(culprits)} would lose {lost}. Leave those columns out, or impute them."
        )
    return wanted & ~incomplete, [f"Left out {lost} for missing values in {listing(culprits)}."] if culprits else []


def row_numbers(column: pd.Series, argument: str) -> FloatArray:
    """The values of the weights, the trials or the offset."""
    values = cells.to_numbers(column)
    cells.check_finite(values, str(column.name), column)
    faults = {
        "negative": (values < 0) & (argument != "offset"),
        "not whole": (values % 1 != 0) & (argument == "trials"),
    }
    for fault, rows in faults.items():
        if rows.any():
            raise InputError(
                f"The {argument} ({column.name!r}) are {fault} in {cells.row_name(column, np.argmax(rows))}. "
                "Correct that value, or use 0 to leave the row out."
            )
    return values
