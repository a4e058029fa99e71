import math

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evenhand.errors import InputError
from evenhand.io.numbers import numbers_if_all, parse_numbers


def parse(*cells):
    return parse_numbers(pl.Series("x", cells, pl.String)).to_list()


@pytest.mark.parametrize(
    ("cell", "value"),
    {
        " 0.5 ": 0.5,
        "0,125": 0.125,
        "1.234": 1.234,
        "7.3%": 0.073,
        "12,5 %": 0.125,
        "1,234.5": 1234.5,
        "1.234,5": 1234.5,
        "1,234,567": 1234567,
        "1\xa0234,567": 1234.567,
        "1'234": 1234,
        "−2": -2,
        "1,5E-3": 0.0015,
        "$1,200.00": 1200,
        "\uff10\uff0e\uff15": 0.5,
    }.items(),
)
def test_spellings_with_one_reading(cell, value):
    assert parse(cell) == [value]


@pytest.mark.parametrize("cell", ["abc", "1,2,3", "12,34.5", "10²", "1 2", "#DIV/0!", "%", "(3)"])
def test_other_text_is_infinite(cell):
    assert parse("1", cell) == [1, math.inf]


@pytest.mark.parametrize("beside", ["1.5", "1,5"])
def test_missing_markers_are_null(beside):
    assert parse(beside, None, " ", "NA", "n/a", "?", "Unknown") == [1.5] + [None] * 6


def test_the_column_settles_a_spelling_with_two_readings():
    assert parse("1,234", "0.5") == [1234, 0.5]
    assert parse("1,234", "0,5") == [1.234, 0.5]
    assert parse("1.234", "0,5") == [1234, 0.5]


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("n;rate\n1.234;0,5\n", 1234),
        ("n;rate\n1.234;0.5\n", 1.234),
        ('n,rate\n"1,234",0.5\n', 1234),
    ],
)
def test_the_file_settles_it_when_the_column_cannot(text, value, save, read):
    assert read(save(text), ["n"], ["n"]) == [(value,)]


@pytest.mark.parametrize(
    "text",
    [
        'n,x\n12,a\n"1,234",b\n',
        "n;x\n12;a\n1.234;b\n",
        "n\tx\n12\ta\n1.234\tb\n",
        'n,x\n12,"1,2"\n1.234,b\n',
        "n;x\n0,5;a\n1.234;b\n0.5;c\n",
    ],
)
def test_otherwise_it_is_refused(text, save, read):
    with pytest.raises(
        InputError, match=r"line 3 .* ambiguous: it could be 1234 or the decimal 1\.234"
    ):
        read(save(text), ["n"], ["n"])


def test_a_count_of_people_has_no_decimal_comma(save, read):
    assert read(save('n,x\n"1,250",a\n'), ["n"], ["n"], counts=["n"]) == [(1250,)]


@given(st.lists(st.integers(-(10**10), 10**10), min_size=1), st.sampled_from([",.", ".,", " ,"]))
def test_formatted_numbers_read_back(cents, marks):
    cells = [f"{each / 100:,.2f}".translate(str.maketrans(",.", marks)) for each in cents]
    assert parse(*cells) == [each / 100 for each in cents]


def test_only_a_wholly_numeric_column_becomes_numbers():
    assert numbers_if_all(pl.Series(["1,5", "?", None])).to_list() == [1.5, None, None]
    assert numbers_if_all(pl.Series(["310", "1.250", "0.5"])).to_list() == [310, 1.25, 0.5]
    with pytest.raises(InputError, match="row 2 is ambiguous"):
        numbers_if_all(pl.Series(["310", "1.250"]))
    for cells in (["1", "x"], ["1,234", "x"], ["NA", "None"]):
        assert numbers_if_all(pl.Series(cells)).to_list() == cells
