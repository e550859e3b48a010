import pytest
from numpy.testing import assert_allclose

import bvs


@pytest.mark.parametrize(
    "options",
    [
        {"index": False},
        {"index": True},
        {"index": False, "sep": "\t", "encoding": "cp1252"},
        {"index": False, "sep": ";", "encoding": "utf-8-sig", "lineterminator": "\r\n"},
        {"index": False, "sep": "\t", "encoding": "utf-16", "lineterminator": "\r"},
    ],
)
def test_a_saved_table_gives_the_same_answer(table, tmp_path, options):
    data = table.rename(columns={"a": "âge", "b": "weight, kg"}).replace({"lo": "None"})
    data.to_csv(tmp_path / "t.csv", **options)
    post, expected = bvs.select("y ~ .", tmp_path / "t.csv").inclusion, bvs.select("y ~ .", data).inclusion
    assert post.index.equals(expected.index)
    assert_allclose(post, expected)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "Cannot read"),
        ("y,a,a\n1,2,3\n", "more than one column named 'a'"),
        ("y,a\n1,2,3\n", "as many cells on each line"),
        ("y,,a\n1,2,3\n", "Column 2 .* has no name"),
        ("y,a\n1,2\n2,3\n\n4,5\n3,oops\n", r"'oops' \(line 6\)"),
        ("y;a\n1,5;2\n2,5;3\n4,1;5\n", "'y' holds '1,5'"),
    ],
)
def test_a_bad_file_names_the_cause(tmp_path, text, message):
    (tmp_path / "t.csv").write_text(text)
    with pytest.raises(bvs.InputError, match=message):
        bvs.select("y ~ .", tmp_path / "t.csv")
