import hashlib

import numpy as np
import polars as pl
import pytest
from applying.cases import DRAWS, SEED, lottery
from hypothesis import given
from hypothesis import strategies as st

from evenhand.applying.draws import draws
from evenhand.errors import InputError

VECTORS = [(id, draw) for _, draw, ids in DRAWS for id in ids]


def test_the_vectors_are_what_the_docs_say_a_draw_is():
    for text, draw, _ in DRAWS:
        assert int(hashlib.md5(f"{SEED}:{text}".encode()).hexdigest()[:8], 16) == draw


@pytest.mark.parametrize(("id", "draw"), VECTORS)
def test_a_draw_never_changes(id, draw):
    assert draws(SEED, pl.Series([id])).tolist() == [draw / 2**32]
    for rows in ({"person": id, "score": 0.5}, {"person": [id, id], "score": [0.5, 0.5]}):
        assert not lottery(draw / 2**32).decide(rows, "person").any()
        assert lottery((draw + 1) / 2**32).decide(rows, "person").all()


@given(st.lists(st.integers(-(2**53) + 1, 2**53 - 1), min_size=2, max_size=20))
def test_an_id_draws_alike_in_every_type(ids):
    found = [draws(1, pl.Series(ids).cast(kind)) for kind in (pl.Int64, pl.Float64, pl.String)]
    found.append(draws(1, pl.Series(ids).cast(pl.Decimal(30, 2))))
    found.append(draws(1, pl.Series(ids).cast(pl.String).cast(pl.Categorical)))
    assert all(each.tolist() == found[0].tolist() for each in found)


def test_consecutive_ids_draw_evenly_and_seeds_independently():
    first, second = (draws(seed, pl.int_range(20_000, eager=True)) for seed in (0, 1))
    assert np.abs(np.histogram(first, 10, (0, 1))[0] - 2_000).max() < 4 * 2_000**0.5
    assert abs(np.corrcoef(first, second)[0, 1]) < 0.03
    assert abs(np.corrcoef(first[1:], first[:-1])[0, 1]) < 0.03


@pytest.mark.parametrize(
    ("ids", "message"),
    [
        ([1, None], "1 value that is missing, first at row 2"),
        (["a", " "], "1 value that is missing, first at row 2"),
        (pl.Series([1.0, float("nan")]), "1 value that is missing"),
        ([1.0, 1.5], "not an exact whole number, first at row 2"),
        ([1.0, 2.0**53], "not an exact whole number"),
        (np.array([1, 2**24], np.float32), "not an exact whole number"),
        ([True, False], "holds Boolean"),
    ],
)
def test_an_unusable_id_is_named(ids, message):
    with pytest.raises(InputError, match=f"'person'.* {message}"):
        lottery().decide({"person": ids, "score": [0.5, 0.5]}, "person")
