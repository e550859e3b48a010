import io
import json

import pandas as pd
import pytest
from click.testing import CliRunner

import bvs
from bvs.cli import main


def run(*arguments):
    return CliRunner().invoke(main, ["select", *map(str, arguments)], catch_exceptions=False)


def test_options_mirror_the_python_call(table, tmp_path):
    table["w"] = 1 + table["c"] ** 2
    table.to_csv(tmp_path / "t.csv", index=False)
    options = "--prior hyper-g(a=4) --model-prior bernoulli(0.2) --always c --no-heredity --max-size 3 --weights w"
    done = run(tmp_path / "t.csv", "--formula", "y ~ a*b + c + f", *options.split(), "--format", "csv")
    settings = {"always": "c", "heredity": False, "max_size": 3, "weights": "w"}
    expected = bvs.select("y ~ a*b + c + f", table, prior=bvs.HyperG(4), model_prior=bvs.Bernoulli(0.2), **settings)
    pd.testing.assert_frame_equal(pd.read_csv(io.StringIO(done.stdout), index_col="term"), expected.summary())


def test_json_is_strict():
    def refuse(name):
        raise ValueError(name)

    done = run("crime", "--response", "y", "--always", "Ed", "--seed", 3, "--format", "json")
    document = json.loads(done.stdout, parse_constant=refuse)
    assert (document["n_obs"], document["seed"]) == (47, 3)
    assert document["terms"][2]["bayes_factor"] is None


def test_names_stay_text_and_warnings_go_to_standard_error(table, tmp_path):
    table.rename(columns={"a": "=1+1", "b": "\x1b[2J"}).assign(flat=1).to_csv(tmp_path / "t.csv", index=False)
    done = run(tmp_path / "t.csv", "--response", "y", "--format", "csv")
    assert done.stdout.splitlines()[1].startswith("'=1+1,")
    assert "Warning" not in done.stdout
    assert done.stderr.startswith("Warning: No model uses 'flat'")
    assert r"\x1b[2J" in run(tmp_path / "t.csv", "--response", "y").stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("crime", "--response"),
        ("nowhere.csv --response y", "Cannot open 'nowhere.csv'"),
        ("crime --response yy", "Did you mean 'y'"),
        ("crime --response y --prior robst", "Did you mean 'robust'"),
    ],
)
def test_bad_input_is_one_message_and_status_2(arguments, message):
    done = run(*arguments.split())
    assert (done.exit_code, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert message in done.stderr
