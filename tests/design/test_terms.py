import formulaic
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import bvs
from bvs.design import observe
from examples import quietly


@pytest.mark.parametrize(
    "terms",
    [
        "a*f*g",
        "f + f:a",
        "f/g",
        "a:f",
        "(a + c + f)**2",
        "poly(a, 2)*g",
        "bs(a, df=4) + I(c**2) + np.exp(b)",
        "C(f, contr.sum)*a",
        "C(f, contr.helmert) + C(g, contr.treatment('v'))",
        ". - b",
    ],
)
def test_columns_and_names_are_formulaics(table, terms):
    data = table.assign(g=np.resize(["u", "v"], 40))
    expected = formulaic.model_matrix(f"y ~ {terms}", data).rhs.drop(columns="Intercept")
    observed = observe(f"y ~ {terms}", data, None, None, weights=None, offset=None)
    assert [name for term in observed.encoder.terms for name in term.column_names] == list(expected.columns)
    assert_allclose(observed.X, expected)


def test_dotted_names_and_numeric_levels(crime):
    post = bvs.select("y ~ np.exp(M.F) + C(So, contr.treatment(1))", crime)
    assert list(post.coefficients().index[1:]) == ["np.exp(M.F)", "C(So, contr.treatment(1))[T.0]"]
    assert post.predict(crime.astype(float)).equals(post.predict(crime))


def test_c_overrides_the_check_for_stray_words(table):
    table["children"] = np.resize(["0", "1", "2", "3+"], 40)
    with pytest.raises(bvs.InputError, match=r"C\(children\)"):
        bvs.select("y ~ .", table)
    assert len(bvs.select("y ~ C(children)", table).coefficients()) == 4


def test_an_interaction_in_always_brings_its_margins(table):
    assert bvs.select("y ~ b*c + a", table, always="b:c").inclusion[["b", "c", "b:c"]].eq(1).all()


def test_a_factor_nested_in_always_keeps_its_new_columns(table):
    table["site"] = table["f"] + np.resize(["1", "2"], 40)
    post = bvs.select("y ~ f + site", table, always="f")
    assert post.coefficients().index.str.startswith("site").sum() == 3
    assert quietly("y ~ f + site", table, always="site").inclusion["f"] == 0


def test_a_response_in_another_order_is_ambiguous(table):
    with pytest.raises(bvs.InputError, match="another order"):
        bvs.select(X=table[["a", "b"]], y=table["y"][::-1])


def test_the_response_among_the_predictors_is_refused(table):
    with pytest.raises(bvs.InputError, match="X holds the response"):
        bvs.select(X=table, y=table["y"])


def test_the_users_table_is_left_alone(table):
    table.loc[0, "a"] = np.nan
    copy = table.copy()
    quietly("y ~ scale(a)*f", table, weights=np.ones(40)).predict(table)
    pd.testing.assert_frame_equal(table, copy)
