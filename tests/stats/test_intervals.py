import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from evenhand.stats.intervals import (
    Limits,
    critical,
    fisher_exact,
    gap_limits,
    pair_count,
    pair_factors,
    wilson,
)

counted = st.integers(1, 400).flatmap(lambda n: st.tuples(st.integers(0, n), st.just(n)))


def limits_of(count, size, z):
    rate = np.asarray(count) / size
    return Limits.around(rate, *wilson(rate, size, z, corrected=True))


@given(counted, st.booleans())
def test_wilson_matches_scipy(pair, corrected):
    count, size = pair
    expected = stats.binomtest(count, size).proportion_ci(
        method="wilsoncc" if corrected else "wilson"
    )
    assert wilson(count / size, size, critical(0.95), corrected=corrected) == pytest.approx(
        expected, abs=1e-9
    )


@given(counted, counted)
def test_fisher_matches_scipy(one, other):
    table = [[count, size - count] for count, size in (one, other)]
    assert fisher_exact(*one, *other) == pytest.approx(stats.fisher_exact(table).pvalue, rel=1e-6)


def test_fisher_on_large_counts():
    expected = stats.fisher_exact([[300_000, 700_000], [602_000, 1_398_000]]).pvalue
    assert fisher_exact(300_000, 1_000_000, 602_000, 2_000_000) == pytest.approx(expected, rel=1e-6)


def test_difference_matches_newcombes_worked_example():
    # Newcombe (1998), 56/70 against 48/80, by the score method with continuity correction.
    low, high = limits_of([56, 48], np.array([70, 80]), critical(0.95)).differences()
    assert (low[0, 1], high[0, 1]) == pytest.approx((0.0428, 0.3422), abs=1e-4)


@given(st.lists(st.integers(1, 10**6), min_size=2, max_size=12))
def test_pair_factors_give_every_pair_its_margin(sizes):
    errors = np.array(sizes, dtype=float) ** -0.5
    margins = pair_factors(np.array(sizes, dtype=float)) * errors
    spare = (margins[:, None] + margins) / np.hypot(errors[:, None], errors)
    pairs = spare[~np.eye(len(sizes), dtype=bool)]
    assert pairs.min() == pytest.approx(1)
    assert (margins >= 0).all()


SIZES = {"tiny": [10], "small": [40], "mixed": [10, 10_000, 300], "large": [10_000]}


@pytest.mark.parametrize("groups", [2, 5, 20])
@pytest.mark.parametrize("sizes", SIZES)
@pytest.mark.parametrize(("lowest", "highest"), [(0.5, 0.5), (0.05, 0.05), (0.2, 0.6), (0.02, 0.1)])
def test_gap_and_ratio_intervals_cover(groups, sizes, lowest, highest):
    truth, size = np.linspace(lowest, highest, groups), np.resize(SIZES[sizes], groups)
    z, draws = critical(0.95, pair_count(groups)), 4000 if groups == 2 else 400
    samples, repeats = np.unique(
        np.random.default_rng(1).binomial(size, truth, (draws, groups)), axis=0, return_counts=True
    )
    covered = []
    for count in samples:
        limits = limits_of(count, size, z)
        low, high = gap_limits(*limits.differences())
        least, most = limits.ratios()
        covered.append(
            [low <= highest - lowest <= high, least.min() <= lowest / highest <= most.min()]
        )
    assert np.average(covered, axis=0, weights=repeats).min() >= 0.94


@pytest.mark.parametrize("groups", [2, 3, 200])
def test_the_highest_difference_is_that_over_every_pair(groups):
    random = np.random.default_rng(0)
    for _ in range(50):
        rates, down, up = random.random((3, groups)) ** 3
        limits = Limits(rates, rates, down, up)
        assert limits.most_difference() == gap_limits(*limits.differences())[1]
