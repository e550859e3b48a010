"""The pitfalls, for GLMs."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import bvs
from examples import GLM_PRIORS, GLMS, glm_response, glm_table, quietly

each_prior = pytest.mark.parametrize("prior", GLM_PRIORS, ids=str)
each_family = pytest.mark.parametrize(("family", "link"), GLMS)


@pytest.fixture
def binary(table):
    return table.assign(y=1 * (table["a"] + 1.5 * np.cos(7 * np.arange(1, 41) ** 2) > 0))


def assert_same(post, base, new, old=None, atol=1e-6):
    assert_allclose(post.inclusion, base.inclusion, atol=atol)
    # Predictions use a few hundred of the draws, and rounding can change which.
    assert_allclose(post.predict(new), base.predict(new if old is None else old), rtol=0.01)


@each_family
@each_prior
def test_units_order_and_coding_change_nothing(family, link, prior):
    data, settings = glm_table(family), {"family": family, "link": link, "prior": prior}
    base = quietly("y ~ a*f + b + c", data, **settings)
    for change in ({"a": data["a"] * 1e9, "b": data["b"] * 1e-9}, {"a": data["a"] + 1e9}):
        post = quietly("y ~ a*f + b + c", data.assign(**change), **settings)
        assert_same(post, base, data.assign(**change), data, atol=1e-5)
        assert_allclose(post.coefficients().loc["c"], base.coefficients().loc["c"], rtol=1e-3, atol=1e-4)
    shuffled = data.sample(frac=1, random_state=0).iloc[:, ::-1].set_axis(np.arange(80) // 2)
    assert_same(quietly("y ~ a*f + b + c", shuffled, **settings), base, data)
    # Gamma's weights are constant, so the axes that place the audit's points are barely determined.
    assert_same(quietly("y ~ a*C(f, contr.sum) + b + c", data, **settings), base, data, atol=1e-4)


@each_prior
@pytest.mark.parametrize("link", ["logit", "probit"])
def test_how_a_binary_response_is_spelt(binary, prior, link):
    base = quietly("y ~ .", binary, prior=prior, link=link)
    for spelling, success in ((["no", "yes"], "yes"), ([False, True], "1"), ([1, 2], "2")):
        data = binary.assign(y=np.array(spelling)[binary["y"]])
        post = quietly("y ~ .", data, prior=prior, link=link)
        assert_same(post, base, binary)
        assert f"{success!r} counts as 1" in str(post)
        assert post.log_score(data[:1]) == pytest.approx(base.log_score(binary[:1]))
    swapped = quietly("y ~ .", binary.assign(y=1 - binary["y"]), prior=prior, link=link)
    assert_allclose(swapped.inclusion, base.inclusion, atol=1e-6)
    assert_allclose(1 - swapped.predict(binary), base.predict(binary), atol=0.002)


@each_prior
@pytest.mark.parametrize("link", ["logit", "probit", "cloglog"])
def test_grouping_rows_into_trials(prior, link):
    rng = np.random.default_rng(0)
    groups = glm_table("binomial", 24).assign(m=np.arange(24) % 6)
    groups["y"] = rng.binomial(groups["m"], 1 / (1 + np.exp(-groups["a"])))
    assert ((groups["y"] == groups["m"]) & (groups["m"] > 1)).any()
    rows = groups.loc[groups.index.repeat(groups["m"])]
    rows = rows.assign(y=1 * (rows.groupby(level=0).cumcount() < rows["y"])).drop(columns="m")
    post, base = (
        quietly("y ~ .", groups, trials="m", prior=prior, link=link),
        quietly("y ~ .", rows, prior=prior, link=link),
    )
    assert post.n_obs == base.n_obs == 60
    assert_same(post, base, groups)


@each_family
@pytest.mark.parametrize("prior", [None, bvs.IMR(), bvs.BIC()], ids=str)
def test_threads_and_pickling_change_no_bit(family, link, prior):
    rng = np.random.default_rng(1)
    X = rng.standard_normal((200, 12))
    settings = {"X": X, "y": glm_response(family, X[:, 0] / 2, rng), "family": family, "link": link, "prior": prior}
    one, many = (quietly(**settings, threads=threads, seed=1) for threads in (1, 4))
    for other in (many, pickle.loads(pickle.dumps(one))):
        assert one.summary().equals(other.summary())
        assert one.predict(X[:70], interval=0.9).equals(other.predict(X[:70], interval=0.9))
        assert one.draws(9).equals(other.draws(9))
        assert one.log_bayes_factor(["x3", "x4"]) == other.log_bayes_factor(["x3", "x4"])


def test_multiplying_gamma_weights():
    data = glm_table("gamma").assign(w=1 + np.arange(80) % 4)
    base, post = (bvs.select("y ~ .", data.eval(f"w = {k} * w"), family="gamma", weights="w") for k in (1, 50))
    assert_same(post, base, data)
    width = base.predict(data.iloc[[0, 0]].assign(w=[1, 9]), interval=0.9).eval("upper - lower").to_numpy()
    assert width[0] > 1.5 * width[1]


def test_an_offset_reaches_predictions():
    data = glm_table("poisson").assign(exposure=np.log(2))
    post = bvs.select("y ~ .", data, family="poisson", offset="exposure")
    assert_allclose(post.predict(data), bvs.select("y ~ . - exposure", data, family="poisson").predict(data), rtol=1e-3)
    assert_allclose(post.predict(data.eval("exposure = exposure + 1")), np.e * post.predict(data))
    with pytest.raises(bvs.InputError, match="column 'exposure'"):
        post.predict(data.drop(columns="exposure"))


def test_trials_reach_intervals_and_scores():
    data = pd.DataFrame({"x": np.linspace(-1, 1, 30), "m": 20_000})
    data["y"] = np.round(data["m"] * stats.norm.cdf(data["x"]))
    post = bvs.select("y ~ x", data, trials="m", link="probit")
    new = pd.DataFrame({"x": [0.5], "m": 50, "y": 30})
    exact = stats.binom(50, stats.norm.cdf(0.5))
    assert_allclose(
        post.predict(new, interval=0.9).iloc[0, :3], [exact.mean() / 50, *exact.ppf([0.05, 0.95]) / 50], atol=1e-3
    )
    assert post.log_score(new) == pytest.approx(-exact.logpmf(30), abs=0.01)
    assert post.predict(new[["x"]]).shape == (1, 1)
    with pytest.raises(bvs.InputError, match="column 'm'"):
        post.predict(new[["x"]], interval=0.9)


@pytest.mark.parametrize("family", ["poisson", "negative_binomial", "gamma"])
def test_intervals_cover_new_observations(family):
    post, new = bvs.select("y ~ .", glm_table(family, 2000), family=family), glm_table(family, 3000, seed=1)
    ends = post.predict(new, interval=0.8)
    # For counts, the ends hold mass of their own.
    assert (new["y"] > ends["upper"]).mean() < 0.125 and (new["y"] >= ends["upper"]).mean() > 0.075  # noqa: PT018
    assert (new["y"] < ends["lower"]).mean() < 0.125 and (new["y"] <= ends["lower"]).mean() > 0.075  # noqa: PT018
    assert family == "gamma" or (ends[["lower", "upper"]] % 1 == 0).all(axis=None)


def test_probabilities_are_averaged_not_linear_predictors(binary):
    post, far = bvs.select("y ~ a + b", binary), pd.DataFrame({"a": [4.0], "b": 0.0})
    eta = post.draws(50_000, seed=0) @ [1, 4, 0]
    assert post.predict(far)["mean"][0] == pytest.approx(np.mean(1 / (1 + np.exp(-eta))), abs=0.01)
    assert post.predict(far)["mean"][0] < 1 / (1 + np.exp(-eta.mean())) - 0.03
    ends = post.predict(far, interval=0.5)[["mean_lower", "mean_upper"]].iloc[0]
    assert_allclose([(eta < np.log(p / (1 - p))).mean() for p in ends], [0.25, 0.75], atol=0.02)


def test_ratios_are_exponentiated_coefficients(binary):
    post = bvs.select("y ~ .", binary)
    assert_allclose(
        np.log(post.ratios()[["odds_ratio", "upper"]]), post.coefficients()[["mean", "upper"]][1:], atol=1e-12
    )
    with pytest.raises(bvs.InputError, match="probit"):
        bvs.select("y ~ .", binary, link="probit").ratios()


@each_family
@each_prior
@pytest.mark.parametrize(("formula", "always"), [("y ~ c", []), ("y ~ 1", []), ("y ~ a + f", ["a", "f"])])
def test_one_candidate_or_none(family, link, prior, formula, always):
    data = glm_table(family)
    post = quietly(formula, data, family=family, link=link, prior=prior, always=always, model_prior=bvs.Bernoulli(0.01))
    assert post.models(1)["terms"][0] == ()
    data.loc[1, ["a", "c"]] = np.nan
    for estimator in ("bma", "hpm", "mpm", "bpm"):
        assert np.isfinite(post.predict(data[:3], estimator, 0.9)).all(axis=1).tolist() == [
            True,
            formula == "y ~ 1",
            True,
        ]
        assert np.isfinite(post.coefficients(estimator)[["mean", "sd", "lower", "upper"]]).all(axis=None)


@each_family
@each_prior
def test_constant_and_aliased_columns(family, link, prior):
    data = glm_table(family).eval("twin = a").eval("both = b + c").assign(flat=2.0)
    post = quietly("y ~ .", data, family=family, link=link, prior=prior)
    assert post.inclusion["flat"] == 0
    assert post.inclusion["a"] == pytest.approx(post.inclusion["twin"], abs=0.003)
    assert post.probability(all_of=["a", "twin"]) == post.probability(all_of=["b", "c", "both"]) == 0
    assert post.log_bayes_factor(["a", "twin"]) == -np.inf
    assert np.isfinite(post.predict(data, "mpm")).all(axis=None)


@each_family
@each_prior
def test_more_columns_than_rows(family, link, prior):
    rng = np.random.default_rng(2)
    X = rng.standard_normal((9, 10))
    post = quietly(X=X, y=glm_response(family, X[:, 0], rng), family=family, link=link, prior=prior)
    assert post.diagnostics["n_models"] == 386
    assert post.diagnostics["unconverged_fits"] == 0
    assert post.inclusion.between(0, 1).all()
    assert np.isfinite(post.predict(X)).all(axis=None)


def test_an_interaction_with_an_empty_cell():
    cells = pd.DataFrame({"f": list("aabbc"), "g": list("uvuvv"), "rate": [3, 3, 3, 12, 5]})
    data = cells.loc[cells.index.repeat(20)].assign(y=lambda d: np.random.default_rng(0).poisson(d["rate"]))
    assert bvs.select("y ~ f*g", data, family="poisson").inclusion["f:g"] > 0.99


@pytest.mark.parametrize("family", ["poisson", "negative_binomial", "gamma"])
def test_a_small_effect_beside_a_huge_one_at_large_counts(family):
    found = covered = 0
    for seed in range(40):
        rng = np.random.default_rng(seed)
        X = rng.standard_normal((50, 4))
        truth = np.array([1.0, 0.01])
        mean = 10_000 * np.exp(X[:, :2] @ truth)
        post = quietly(X=X, y=rng.gamma(1e4, mean / 1e4) if family == "gamma" else rng.poisson(mean), family=family)
        table = post.coefficients().loc[["x0", "x1"]]
        found += post.inclusion["x1"] > 0.5
        covered += ((table["lower"] < truth) & (truth < table["upper"])).sum()
    assert found >= 38
    assert covered >= 70  # of 80; three standard deviations below 95%


@each_prior
@pytest.mark.parametrize("link", ["logit", "probit", "cloglog"])
def test_a_term_that_separates_is_named(binary, prior, link):
    with pytest.warns(bvs.BVSWarning) as caught:
        post = bvs.select("y ~ .", binary.assign(b=binary["y"] + binary["b"] / 5), prior=prior, link=link)
    assert "Separation: 'b' alone" in str(caught[0].message)
    assert np.isfinite(post.models()["log_bayes_factor"]).all()
    assert post.diagnostics["unconverged_fits"] == 0


def test_other_kinds_of_separation(binary):
    with pytest.warns(bvs.BVSWarning, match="'a', 'c' together"):
        bvs.select("y ~ .", binary.assign(y=binary["a"] + binary["c"] * 2 + 0.3 > 0))
    counts = glm_table("poisson").assign(y=lambda d: d["y"] * (d["f"] != "lo"))
    with pytest.warns(bvs.BVSWarning, match="'f' alone"):
        bvs.select("y ~ .", counts, family="negative_binomial")
    with pytest.raises(bvs.InputError, match=r"always \('f'\) separate"):
        bvs.select("y ~ .", counts, family="poisson", always="f")


def test_a_separated_coefficient_has_its_skewed_interval(binary):
    x = binary["y"] + binary["b"] / 5
    row = quietly("y ~ b", binary.assign(b=x)).coefficients().loc["b"]
    x, sign, slope = (x - x.mean()).to_numpy(), 2 * binary["y"].to_numpy() - 1, np.linspace(0, 25, 500)
    eta = np.linspace(-8, 8, 100)[:, None, None] + slope[:, None] * x
    density = np.exp(-np.logaddexp(0, -sign * eta).sum(axis=2) - slope**2 * (x @ x) / (8 * 40)).sum(axis=0)
    expected = np.interp([0.025, 0.975], (np.cumsum(density) - density / 2) / density.sum(), slope)
    assert_allclose(row[["lower", "upper"]], expected, atol=0.06 * row["sd"])


def test_overdispersed_counts():
    noise = pd.DataFrame(np.random.default_rng(0).standard_normal((146, 4))).add_prefix("noise")
    data = bvs.datasets.load_absences().join(noise)
    with pytest.warns(bvs.BVSWarning, match="Overdispersion.*negative_binomial"):
        bvs.select("Days ~ .", data, family="poisson")
    assert bvs.select("Days ~ .", data, family="negative_binomial").inclusion[noise.columns].max() < 0.5


def test_overdispersed_trials():
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"x": rng.standard_normal(60), "m": 40, "y": rng.binomial(40, rng.beta(2, 2, 60))})
    with pytest.warns(bvs.BVSWarning, match="Overdispersion"):
        bvs.select("y ~ x", data, trials="m")


def test_the_negative_binomial_reaches_the_poisson_limit():
    data = glm_table("poisson", 200).assign(y=lambda d: np.round(np.exp(2 + d["a"] / 2)))
    limit, poisson = (bvs.select("y ~ .", data, family=f, prior=bvs.BIC()) for f in ("negative_binomial", "poisson"))
    assert_allclose(limit.inclusion, poisson.inclusion, atol=1e-4)
    assert limit.log_score(data) == pytest.approx(poisson.log_score(data), abs=0.05)
    assert_allclose(limit.predict(data, interval=0.9)["upper"], poisson.predict(data, interval=0.9)["upper"], atol=1)


@pytest.mark.parametrize("counts", [[1, 2, 5], [1, 4], [3]])
def test_sparse_counts_have_a_sensible_mean(table, counts):
    data = table[:20].assign(y=np.pad(counts, (0, 20 - len(counts))))
    found = quietly("y ~ a", data, family="negative_binomial").predict(data, interval=0.95)
    assert found.eval("mean_lower < mean < mean_upper").all()


def test_maximum_likelihood_still_predicts_under_separation(table):
    data = table.assign(y=1 * (table["a"] > 0))
    assert_allclose(quietly("y ~ a + b", data, prior=bvs.BIC()).predict(data)["mean"], data["y"], atol=0.01)


def test_weights_are_precisions_to_the_check_for_overdispersion(table):
    data = table.assign(y=np.random.default_rng(0).poisson(5, 40), w=1000)
    found = quietly("y ~ a + b", data, family="poisson", weights="w").warnings
    assert [message.split()[:2] for message in found] == [["Overdispersion:", "around"], ["The", "weights"]]


def test_a_constant_count_with_varying_exposure(table):
    assert quietly("y ~ a", table.assign(y=30), family="poisson", offset=-table["a"]).inclusion["a"] > 0.99


def test_a_perfect_gamma_fit(table):
    with pytest.warns(bvs.BVSWarning, match="perfect fit"):
        post = bvs.select("y ~ .", table.assign(y=np.exp(table["a"])), family="gamma")
    assert post.models(1)["terms"][0] == ("a",)
    assert np.isfinite(post.coefficients()).all(axis=None)


@pytest.mark.parametrize(
    ("y", "arguments", "message"),
    [
        (np.ones(40), {"family": "binomial"}, "'y' is constant"),
        (np.zeros(40), {"family": "poisson"}, "'y' is constant"),
        (np.arange(40) - 1, {"family": "poisson"}, "-1 in row 0.*negative"),
        (np.arange(40) / 2, {"family": "negative_binomial"}, "0.5 in row 1.*whole"),
        (np.arange(40), {"family": "gamma"}, "0 in row 0.*positive"),
        (np.arange(40), {"family": "binomial"}, "2 in row 2.*trials"),
        (np.arange(40), {"trials": np.full(40, 38)}, "39 in row 39.*trials"),
        (np.arange(40), {"trials": np.where(np.arange(40) == 7, 0, 50)}, "7 in row 7.*trials"),
        (np.arange(40), {"trials": np.full(40, 50.5)}, "not whole in row 0"),
        (np.arange(40), {"trials": np.full(40, 50), "family": "poisson"}, "Only the binomial"),
        (np.arange(40), {"offset": "a"}, "name the family"),
        (np.arange(40), {"offset": 9 * np.arange(40), "family": "poisson"}, "give its log"),
        (np.arange(40), {"link": "log"}, "name the family"),
        (np.arange(40) % 2, {"link": "probt"}, "Did you mean 'probit'"),
        (np.arange(40), {"family": "poisson", "link": "identity"}, "only the log link"),
        (np.arange(40) % 2, {"prior": bvs.IMR(lam=0)}, "lam above 0"),
        (np.arange(40) % 2, {"prior": "g-prior(information=nul)"}, "Did you mean 'null'"),
    ],
)
def test_errors_name_their_cause(table, y, arguments, message):
    with pytest.raises(bvs.InputError, match=message):
        bvs.select("y ~ .", table.assign(y=y), **arguments)


def test_a_test_response_must_suit_the_family(binary):
    with pytest.raises(bvs.InputError, match=r"2 in row 0.*0 or 1"):
        bvs.select("y ~ .", binary).log_score(binary.assign(y=2))
