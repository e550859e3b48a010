"""Small published data sets. Each loader credits its source."""

from collections.abc import Callable
from importlib import resources

import numpy as np
import pandas as pd


def _read(name: str) -> pd.DataFrame:
    with resources.files(__name__).joinpath(f"{name}.csv").open("rb") as file:
        return pd.read_csv(file)


def load_crime() -> pd.DataFrame:
    """Crime rates `y` in 47 US states in 1960, with 15 predictors.

    The figures are those of Ehrlich (1973) and Vandaele (1978), as in the R package MASS. As in the
    literature on variable selection, every column but the indicator `So` is logged.
    """
    crime = _read("crime")
    return crime.assign(**{name: np.log(crime[name]) for name in crime.columns if name != "So"})


LOADERS: dict[str, Callable[[], pd.DataFrame]] = {"crime": load_crime}
