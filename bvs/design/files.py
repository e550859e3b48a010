"""Reading a table from a delimited text file."""

import csv
import io
import os
from pathlib import Path

import charset_normalizer
import pandas as pd

from bvs._errors import InputError

# pandas would also take "None" for missing, and that is an ordinary category.
_MISSING = ["", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "<NA>", "NULL", "null"]
# Among all encodings, a few accents in a table of numbers are too little to go by.
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "cp1252"]


def read_table(path: str | os.PathLike[str]) -> pd.DataFrame:
    """Read a CSV or TSV file whose first line names the columns. The index holds line numbers."""
    name = os.fspath(path)
    try:
        text = str(charset_normalizer.from_bytes(Path(path).read_bytes(), cp_isolation=_ENCODINGS).best() or "")
        text = io.StringIO(text, newline=None).read()
        separator = csv.Sniffer().sniff("\n".join(text.split("\n", 10)[:10]), ",;\t|").delimiter
        # The names are read apart, because pandas would rename duplicates in silence.
        names = [cell.strip() for cell in next(csv.reader(io.StringIO(text), delimiter=separator))]
        table = pd.read_csv(
            io.StringIO(text),
            sep=separator,
            header=None,
            skiprows=1,
            na_values=_MISSING,
            keep_default_na=False,
            skip_blank_lines=False,
            skipinitialspace=True,
            low_memory=False,
        )
    except OSError as error:
        raise InputError(f"Cannot open {name!r}: {error.strerror}.") from error
    except (csv.Error, ValueError) as error:
        raise InputError(
            f"Cannot read {name!r} as a table: {str(error).strip()}. Save it as CSV, with the names of "
            "two or more columns on the first line, and as many cells on each line."
        ) from error
    if table.shape[1] != len(names):
        raise InputError(
            f"{name!r} has {len(names)} names on its first line but {table.shape[1]} cells on the next. "
            "Give each column one name."
        )
    table.index = pd.RangeIndex(2, len(table) + 2, name="line")
    table = table.set_axis(names, axis=1).dropna(how="all")
    # A first column without a name holds the row names that R and pandas write.
    for position, column in enumerate(names):
        if position and not column and table.iloc[:, position].notna().any():
            raise InputError(f"Column {position + 1} of {name!r} has no name. Name it on the first line.")
    return table.loc[:, table.columns != ""]
