import runpy
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import bvs

ROOT = Path(__file__).parents[1]
CRIME = runpy.run_path(str(ROOT / "enumerate" / "crime.py"))


@pytest.mark.parametrize("name", CRIME["PRIORS"])
def test_table_1(crime, name):
    post = bvs.select("y ~ .", crime, prior=CRIME["PRIORS"][name], model_prior=bvs.Uniform())
    assert_allclose(post.inclusion, np.array(CRIME["TABLE_1"][name]) / 1000, rtol=0, atol=0.0006)


def test_the_crime_page_is_current():
    written, stored = CRIME["report"](splits=3), (ROOT / "reports" / "crime.md").read_text(encoding="utf-8")
    assert written.partition("## Split-half")[0] == stored.partition("## Split-half")[0]
    assert "beats full" in written


def test_a_fit_of_given_terms_has_them_all(crime):
    terms = tuple(crime.columns.drop("y"))
    assert CRIME["fit_terms"](crime[:24], terms, bvs.PCEP.published()).models(1)["terms"][0] == terms


@pytest.mark.parametrize(
    ("name", "quick", "finding"), [("growth", [0.03], "GDP60"), ("gasoline", [0.05, 2], "1200 to 1238")]
)
def test_the_sampling_studies_run(name, quick, finding):
    page = runpy.run_path(str(ROOT / "mcmc" / f"{name}.py"))["report"](*quick)
    assert finding in page
    assert "nan" not in page
