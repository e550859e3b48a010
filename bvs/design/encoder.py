"""New rows, turned into numbers exactly as the training rows were."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bvs._errors import InputError, listing
from bvs._types import BoolArray, FloatArray
from bvs.design import rows
from bvs.design.table import as_table, row_values
from bvs.design.terms import Term, design_matrix
from bvs.design.variables import Variable


@dataclass(frozen=True)
class RowArgument:
    """The weights or the offset of a fit: `column` is None if they were given as an array."""

    name: str
    column: str | None

    def find(self, table: pd.DataFrame, given: Any) -> pd.Series | None:
        if given is not None:
            return row_values(given, self.name, table)
        return table[self.column] if self.column in table.columns else None

    @property
    def remedy(self) -> str:
        return ("Pass" if self.column is None else f"Add the column {self.column!r}, or pass") + f" {self.name}=."


@dataclass(frozen=True)
class NewRows:
    """The complete rows of a new table. `weights` is None where none are known."""

    index: pd.Index
    complete: BoolArray
    incomplete_columns: list[str]
    X: FloatArray
    offset: FloatArray
    weights: FloatArray | None
    y: FloatArray | None


@dataclass(frozen=True)
class Encoder:
    """What was learnt from the training rows. It holds none of them."""

    terms: list[Term]
    response: Variable
    # The columns that an array without names is taken to hold, in order.
    array_columns: list[str]
    offset: RowArgument | None
    weights: RowArgument | None
    mean_weight: float

    def _table(self, new: Any) -> pd.DataFrame:
        names = self.array_columns
        if isinstance(new, pd.Series) and set(names) <= set(new.index):
            new = new.to_frame().T.infer_objects()
        elif isinstance(new, dict) and all(np.ndim(value) == 0 for value in new.values()):
            new = pd.DataFrame([new])
        elif isinstance(new, np.ndarray) and new.shape == (len(names),):
            new = new[None]
        table = as_table(new, "The new data")
        if not isinstance(new, np.ndarray | list) and not hasattr(new, "toarray"):
            return table
        if list(table.columns) != [f"x{j}" for j in range(table.shape[1])]:
            return table
        if table.shape[1] != len(names):
            raise InputError(f"The new data need {len(names)} columns ({listing(names)}), not {table.shape[1]}.")
        return table.set_axis(names, axis=1)

    def encode(self, new: Any, *, offset: Any, weights: Any, y: Any = None, with_response: bool = False) -> NewRows:
        """Encode new rows. `weights=False` says that they are not needed."""
        table = self._table(new)
        terms = [term for term in self.terms if term.kept]
        variables = list(dict.fromkeys(variable for term in terms for variable in term.variables))
        read = [*variables, self.response] if with_response and y is None else variables
        needed = list(dict.fromkeys(column for variable in read for column in variable.columns))
        if absent := [column for column in needed if column not in table.columns]:
            raise InputError(f"The new data have no column {listing(absent)}. Add what the fit was made with.")

        extras = {} if y is None else {"y": row_values(y, "y", table)}
        if self.offset is not None:
            extras["offset"] = self.offset.find(table, offset)
            if extras["offset"] is None:
                raise InputError(f"The fit has an offset, but the new data have none. {self.offset.remedy}")
        elif offset is not None:
            raise InputError("The fit has no offset, so the new data cannot have one. Remove offset=.")
        if weights is not False and (self.weights or weights is not None):
            found = (self.weights or RowArgument("weights", None)).find(table, weights)
            extras |= {} if found is None else {"weights": found}

        incomplete, culprits = rows.missing_cells([*(table[c] for c in needed), *extras.values()], len(table))
        index, complete = table.index, ~incomplete
        if culprits:
            table, extras = table[complete], {name: column[complete] for name, column in extras.items()}
        if not len(table):
            empty = np.zeros(0)
            X = np.zeros((0, sum(len(term.kept) for term in terms)))
            return NewRows(index, complete, culprits, X, empty, empty, empty)
        response = None
        if with_response:
            response = self.response.read(table)[:, 0] if y is None else rows.finite_numbers(extras["y"])
        return NewRows(
            index,
            complete,
            culprits,
            design_matrix(terms, {variable: variable.read(table) for variable in variables}, len(table)),
            rows.finite_numbers(extras["offset"]) if "offset" in extras else np.zeros(len(table)),
            rows.check_weights(extras["weights"]) / self.mean_weight if "weights" in extras else None,
            None if response is None else np.asarray(response, dtype=float),
        )
