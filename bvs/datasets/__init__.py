"""Small published data sets. Their sources and licences are in SOURCES.md, beside this file."""

from collections.abc import Callable
from importlib import resources

import numpy as np
import pandas as pd


def _read(name: str) -> pd.DataFrame:
    with resources.files(__name__).joinpath(f"{name}.csv").open("rb") as file:
        return pd.read_csv(file, float_precision="round_trip")


def load_crime() -> pd.DataFrame:
    """Crime rates `y` in 47 US states in 1960, with 15 predictors (Vandaele, 1978).

    As in the literature on variable selection, every column but the indicator `So` is logged.
    """
    crime = _read("crime")
    return crime.assign(**{name: np.log(crime[name]) for name in crime.columns if name != "So"})


LOADERS: dict[str, Callable[[], pd.DataFrame]] = {"crime": load_crime}
