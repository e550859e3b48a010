"""What comes from the sample of models, against brute force."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import bvs
from brute import Brute
from examples import quietly, wide_table

PRIORS = [
    bvs.GPrior(),
    bvs.PCEP.published(),
    bvs.BIC(),
    bvs.IMR(c0=5, mean=0.3),
    bvs.PCEP(delta=bvs.ZellnerSiow()),
    bvs.HyperG(),
]
FORMULA = "y ~ a*b + c + f"


@pytest.fixture(params=PRIORS, ids=str)
def pair(request, table):
    data = table.assign(w=1 + table["c"] ** 2)
    arguments = {"prior": request.param, "always": ["c"], "weights": "w"}
    return bvs.select(FORMULA, data, **arguments), Brute(FORMULA, data, **arguments), data


def test_prediction_intervals_have_their_probability(pair):
    post, brute, data = pair
    ends = post.predict(data, interval=0.9).to_numpy()
    for i in (0, 17, 39):
        row, variance = brute.rows(data)[i], 1 / brute.w[i]
        found = [brute.cdf(x, row, extra) for x, extra in zip(ends[i, 1:], [variance, variance, 0, 0], strict=True)]
        assert_allclose(found, [0.05, 0.95, 0.05, 0.95], atol=1e-6)


def test_coefficient_intervals_have_their_probability(pair):
    post, brute, _ = pair
    for combination, (_, row) in zip(np.eye(len(brute.names)), post.coefficients(level=0.9).iterrows(), strict=True):
        for end, target in (("lower", 0.05), ("upper", 0.95)):
            if row[end] == 0:
                assert brute.cdf(-1e-12, combination) <= target <= brute.cdf(0, combination)
            else:
                assert brute.cdf(row[end], combination) == pytest.approx(target, abs=2e-5)
            x = row[f"{end}_if_included"]
            given = (brute.cdf(x, combination) - (1 - row["inclusion"]) * (x >= 0)) / row["inclusion"]
            assert given == pytest.approx(target, abs=1e-4)


def test_moments_given_inclusion(pair):
    post, brute, _ = pair
    row, inclusion = post.coefficients().loc["b"], brute.inclusion["b"]
    mean = brute.mean["b"] / inclusion
    sd = np.sqrt((brute.sd["b"] ** 2 + brute.mean["b"] ** 2) / inclusion - mean**2)
    assert_allclose(row[["mean_if_included", "sd_if_included"]], [mean, sd], rtol=1e-6)


def test_log_score(pair):
    post, brute, data = pair
    expected = -sum(map(brute.log_density, data["y"], brute.rows(data), brute.w))
    assert post.log_score(data) == pytest.approx(expected, abs=1e-5)
    assert post.log_score(data.drop(columns="y"), data["y"]) == post.log_score(data)


def test_single_model_estimators(pair):
    post, brute, data = pair
    rows = brute.rows(data)
    median = tuple(term for term in brute.candidates if brute.inclusion[term] >= 0.5)
    chosen = {
        "hpm": np.argmax(brute.probability),
        "mpm": brute.models.index(median),
        "bpm": np.argmin([brute.w @ (rows @ (fit.mean - brute.mean)) ** 2 for fit in brute.fits]),
    }
    for estimator, index in chosen.items():
        fit, found = brute.fits[index], post.coefficients(estimator)
        assert_allclose(post.predict(data, estimator)["mean"], rows @ fit.mean, atol=1e-7)
        assert_allclose(found["sd"], np.sqrt(fit.square - fit.mean**2), atol=1e-7)


def test_the_three_single_models_can_differ(crime):
    post = bvs.select("y ~ .", crime)
    chosen = {name: post.coefficients(name).query("inclusion == 1").index[1:] for name in ("hpm", "mpm", "bpm")}
    assert tuple(chosen["hpm"]) == post.models(1)["terms"][0]
    assert list(chosen["mpm"]) == list(post.inclusion.index[post.inclusion > 0.5])
    average = post.predict(crime)["mean"]
    distance = {name: np.linalg.norm(post.predict(crime, name)["mean"] - average) for name in chosen}
    assert distance["bpm"] < min(distance["hpm"], distance["mpm"])


def test_draws_follow_the_posterior(pair):
    post, brute, _ = pair
    draws = post.draws(20_000, seed=1)
    assert list(draws.columns) == brute.names
    assert (draws["b"] != 0).mean() == pytest.approx(brute.inclusion["b"], abs=0.015)
    combination = np.linspace(1, 2, len(brute.names))
    levels = np.array([0.01, 0.2, 0.5, 0.8, 0.99])
    found = [brute.cdf(x, combination) for x in np.quantile(draws @ combination, levels)]
    assert (np.abs(found - levels) < 4 * np.sqrt(levels * (1 - levels) / len(draws))).all()


def test_probability_of_statements(pair):
    post, brute, _ = pair
    holds = [("b" in m or "f" in m) and "a" in m and "a:b" not in m for m in brute.models]
    statement = {"any_of": ["b", "f"], "all_of": ["a", "c"], "none_of": "b:a"}
    assert post.probability(**statement) == pytest.approx(brute.probability @ holds, abs=1e-7)
    assert post.probability_error(**statement) == 0
    assert post.probability(all_of="f") == post.inclusion["f"]
    assert post.probability(none_of=["c"]) == 0
    assert post.probability() == 1


@pytest.fixture(scope="module")
def diffuse():
    """A posterior whose best thousand models hold little of it."""
    data = wide_table(60, 18, signal=0.3)
    post = bvs.select("y ~ .", data, prior=bvs.GPrior(g=2), model_prior=bvs.Uniform())
    return data, post, post.models(2**18)


def test_the_tail_sample_is_unbiased_and_its_error_honest(diffuse):
    _, post, every = diffuse
    assert every["probability"].sum() == pytest.approx(1)
    assert every["probability"].is_monotonic_decreasing
    assert post.diagnostics["tail_mass"] > 0.5
    has = {term: np.array([term in terms for terms in every["terms"]]) for term in post.inclusion.index}
    scores = []
    for a in has:
        for b in has:
            if a < b:
                statement = {"all_of": a, "none_of": b}
                error = post.probability(**statement) - every["probability"] @ (has[a] & ~has[b])
                scores.append(error / post.probability_error(**statement))
                assert post.probability_error(**statement) <= post.diagnostics["probability_error"]
    assert np.abs(scores).max() < 4.5
    assert 0.4 < np.std(scores) < 1.5


def test_intervals_from_the_tail_sample_agree_with_exact_moments(diffuse):
    _, post, _ = diffuse
    table, draws = post.coefficients(), post.draws(40_000, seed=2)
    assert (np.abs(draws.mean() - table["mean"]) < 0.04 * table["sd"]).all()
    assert_allclose(draws.std(), table["sd"], rtol=0.04)
    assert_allclose((draws < table["lower"]).mean(), 0.025, atol=0.005)


def test_a_term_too_rare_for_the_sample_still_has_an_interval():
    data = wide_table(200, 16, signal=0.1)
    prob = dict.fromkeys(data.columns[:-1], 0.5) | {"x3": 1e-12}
    row = bvs.select("y ~ .", data, prior=bvs.GPrior(), model_prior=bvs.Bernoulli(prob)).coefficients().loc["x3"]
    same = bvs.select("y ~ .", data, prior=bvs.GPrior(), model_prior=bvs.Uniform()).coefficients().loc["x3"]
    assert row["lower"] == row["upper"] == 0
    assert_allclose(row.filter(like="_if_"), same.filter(like="_if_"), atol=0.05 * same["sd_if_included"])


def test_one_model_under_bic_gives_the_classical_interval(table):
    post = bvs.select("y ~ a", table, always="a")
    fit = stats.linregress(table["a"], table["y"])
    half = stats.t.ppf(0.975, 38) * fit.stderr
    assert_allclose(post.coefficients().loc["a", ["lower", "upper"]], [fit.slope - half, fit.slope + half])


def test_log_bayes_factor_reaches_past_the_cap_and_heredity(table, prior):
    capped = quietly("y ~ a*b + c + f", table, prior=prior, max_size=1)
    free = quietly("y ~ a*b + c + f", table, prior=prior, heredity=False)
    assert capped.log_bayes_factor(["f", "a:b", "c"]) == pytest.approx(free.log_bayes_factor(["c", "f", "a:b"]))
    assert capped.log_bayes_factor([]) == pytest.approx(0, abs=1e-12)


def test_a_sd_that_does_not_exist_is_infinite_and_said_so(table):
    with pytest.warns(bvs.BVSWarning) as caught:
        post = bvs.select("y ~ a", table.head(3))
    assert any("no finite sd" in str(warning.message) for warning in caught)
    assert np.isinf(post.coefficients()["sd"]).all()
    assert np.isfinite(post.coefficients()[["mean", "lower", "upper"]]).all(axis=None)


def test_the_printed_summary(table):
    text = str(bvs.select("y ~ .", table, always="c", prior="hyper-g(a=4)"))
    for part in ("gaussian", "40 rows", "HyperG(a=4)", "all 8 models", "In every model: 'c'", "Factors: 'f'", "): a"):
        assert part in text


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda post, data: post.predict(data, "BMA"), "'bma'"),
        (lambda post, data: post.predict(data, interval=95), "interval"),
        (lambda post, data: post.coefficients(level=0), "level"),
        (lambda post, data: post.models(0), "top"),
        (lambda post, data: post.draws(-1), "size"),
        (lambda post, data: post.log_score(data.drop(columns="y")), "'y'"),
        (lambda post, data: post.predict(np.ones((2, 2))), "need 4 columns"),
    ],
)
def test_bad_arguments_are_named(table, call, message):
    with pytest.raises(bvs.InputError, match=message):
        call(bvs.select("y ~ .", table), table)
