"""What the cells of a column mean: numbers, times or categories."""

from typing import Any, Literal

import numpy as np
import pandas as pd

from bvs._errors import InputError
from bvs._types import BoolArray, FloatArray, IntArray

Kind = Literal["number", "date", "duration", "category"]

_ISO_DATE = r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d.*)?"
_KIND_OF_DTYPE: dict[str, Kind] = {"M": "date", "m": "duration"} | dict.fromkeys("biuf", "number")  # type: ignore[assignment]


def row_name(column: pd.Series, position: Any) -> str:
    """A row as a message names it: by its label in the index, or by its line in a file."""
    return f"{'line' if column.index.name == 'line' else 'row'} {column.index[int(position)]}"


def is_text(column: pd.Series) -> bool:
    return column.dtype.kind in "OSU" and not isinstance(column.dtype, pd.CategoricalDtype)


def missing(column: pd.Series) -> BoolArray:
    """Flag the missing cells. Blank text is missing too."""
    if column.dtype.kind in "OSU":
        return factorize(column)[0] < 0
    return np.asarray(pd.isna(column.array))


def level_name(value: object) -> str:
    """A category's name, the same for 2, 2.0 and " 2"."""
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    return " ".join(str(value).split())


def factorize(column: pd.Series) -> tuple[IntArray, list[str]]:
    """Each cell's level (-1 if missing) and the names of the levels in use, in their natural order."""
    try:
        codes, values = pd.factorize(column, sort=True)
    except TypeError as error:
        raise InputError(
            f"Column {column.name!r} holds values that are not numbers, dates or text. Leave it out."
        ) from error
    names = [level_name(value) for value in values]
    if is_text(column) and any(isinstance(v, str) and v != name for v, name in zip(values, names, strict=True)):
        levels = sorted(set(names) - {""})  # stray spaces must not change the baseline
    else:
        levels = [name for name in dict.fromkeys(names) if name]
    return recode(codes, names, levels), levels


def recode(codes: IntArray, names: list[str], levels: list[str]) -> IntArray:
    """Turn positions in `names` into positions in `levels`; -1 stays, and marks a name not there."""
    position = {level: i for i, level in enumerate(levels)}
    return np.array([*(position.get(name, -1) for name in names), -1])[codes]


def kind_of(column: pd.Series) -> Kind:
    """Text counts as numbers if most of it is, so that a stray word is reported, not made a category."""
    if not is_text(column):
        if column.dtype.kind == "c":
            raise InputError(f"Column {column.name!r} holds complex numbers. Use their real parts or moduli.")
        return _KIND_OF_DTYPE.get(column.dtype.kind, "category")
    if pd.api.types.infer_dtype(column) == "boolean":
        return "number"
    codes, levels = factorize(column)
    share = np.bincount(codes[codes >= 0], minlength=len(levels)) / max((codes >= 0).sum(), 1)
    text = pd.Series(levels, dtype=object)
    numeric = pd.to_numeric(text, errors="coerce").notna().to_numpy()
    if share[numeric].sum() > 0.5:
        return "number"
    if share[text.str.fullmatch(_ISO_DATE).to_numpy(dtype=bool)].sum() > 0.5:
        return "date"
    if share[text.str.fullmatch(r"[-+$€£]?\s?\d[\d.,' ]*%?").to_numpy(dtype=bool)].sum() > 0.5:
        position = np.argmax((codes >= 0) & ~numeric[codes])
        raise InputError(
            f"Column {column.name!r} holds {column.iloc[position]!r} ({row_name(column, position)}), which "
            f"could be read in several ways. Write plain numbers such as 1234.5, or {_as_categories(column)}."
        )
    return "category"


def _as_categories(column: pd.Series) -> str:
    name = str(column.name)
    return f"write C({name if name.isidentifier() else f'`{name}`'}) to treat the column as categories"


def to_numbers(column: pd.Series, kind: Kind = "number") -> FloatArray:
    """The cells as floats, NaN where missing. Dates count days since 1970, and durations count days."""
    if kind == "number" and column.dtype.kind in "biuf":
        return column.to_numpy(dtype=np.float64, na_value=np.nan)
    if _KIND_OF_DTYPE.get(column.dtype.kind, kind) != kind and not missing(column).all():
        raise InputError(f"Column {column.name!r} has type {column.dtype}, but must hold a {kind} in each row.")
    cells = column.astype(object) if column.dtype.kind in "OSU" else column
    if kind == "number":
        values = pd.to_numeric(cells, errors="coerce")
    elif kind == "date":
        dates = pd.to_datetime(cells, errors="coerce", utc=True, format="ISO8601")
        values = (dates - pd.Timestamp(0, unit="s", tz="UTC")) / pd.Timedelta(days=1)
    else:
        values = pd.to_timedelta(cells, errors="coerce") / pd.Timedelta(days=1)
    numbers = values.to_numpy(dtype=np.float64, na_value=np.nan)
    stray = np.isnan(numbers) & ~missing(column)
    if stray.any():
        position = np.argmax(stray)
        raise InputError(
            f"Column {column.name!r} should hold {kind}s, but has {column.iloc[position]!r} "
            f"({row_name(column, position)}). Correct that cell, or {_as_categories(column)}."
        )
    return numbers


def check_finite(values: FloatArray, name: str, rows: pd.Series) -> None:
    """Refuse an infinite or undefined value; `rows` gives the index that names its row."""
    if not np.isfinite(values).all():
        where = np.argwhere(~np.isfinite(values))[0]
        value = values[tuple(where)]
        raise InputError(
            f"{name!r} is {'undefined' if np.isnan(value) else 'infinite'} in {row_name(rows, where[0])}. "
            "Correct that value, or leave the row out."
        )
