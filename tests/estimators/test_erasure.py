import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import pinv, sqrtm

from evenhand.errors import InputError
from evenhand.stats.erasure import fit_eraser


def sample(seed=0, rows=300, features=6, classes=3):
    random = np.random.default_rng(seed)
    memberships = np.eye(classes)[np.arange(rows) % classes]
    noise = random.normal(size=(rows, features)) @ random.normal(size=(features, features))
    return noise + memberships @ random.normal(size=(classes, features)), memberships


def correlation(rows, memberships, scale):
    centred = memberships - memberships.mean(axis=0)
    return np.abs(centred.T @ (rows - rows.mean(axis=0)) / len(rows) / scale).max()


def test_it_is_the_published_formula():
    rows, memberships = sample()
    covariance = np.cov(rows, memberships, rowvar=False)
    whiten = pinv(sqrtm(covariance[:6, :6]))
    cross = whiten @ covariance[:6, 6:]
    removed = pinv(whiten) @ cross @ pinv(cross, rtol=1e-9) @ whiten
    eraser = fit_eraser(rows, memberships)
    assert eraser.rank == 2
    np.testing.assert_allclose(eraser(rows), rows - (rows - rows.mean(0)) @ removed.T, atol=1e-8)
    matrix, offset = eraser.affine()
    np.testing.assert_allclose(rows @ matrix + offset, eraser(rows), atol=1e-10)


@given(st.integers(0, 10**6), st.integers(6, 60), st.integers(1, 12), st.integers(2, 5))
def test_no_correlation_is_left_in_awkward_columns(seed, count, features, classes):
    rows, memberships = sample(seed, count, features, classes)
    rows = np.c_[rows * 10.0 ** np.linspace(-8, 8, features), rows[:, 0], np.full(count, 0.1)]
    erased = fit_eraser(rows, memberships)(rows)
    assert correlation(erased[:, :-1], memberships, rows[:, :-1].std(axis=0)) < 1e-5
    assert (erased[:, -1] == 0.1).all()


def test_soft_memberships():
    rows, _ = sample()
    chance = 1 / (1 + np.exp(-rows[:, 0]))
    soft = np.c_[chance, 1 - chance]
    eraser = fit_eraser(rows, soft)
    assert eraser.rank == 1
    assert correlation(rows, soft, 1) > 0.1
    assert correlation(eraser(rows), soft, 1) < 1e-10


def test_a_weight_is_a_repeated_row():
    rows, memberships = sample()
    weights = np.random.default_rng(1).integers(0, 4, len(rows))
    repeated = fit_eraser(rows.repeat(weights, 0), memberships.repeat(weights, 0))
    np.testing.assert_allclose(fit_eraser(rows, memberships, weights)(rows), repeated(rows))


def test_nothing_is_removed_when_there_is_nothing_to_erase():
    rows, memberships = sample()
    assert fit_eraser(fit_eraser(rows, memberships)(rows), memberships).rank == 0
    assert fit_eraser(rows, np.ones((len(rows), 1))).rank == 0
    assert fit_eraser(np.ones_like(rows), memberships).rank == 0


def test_bad_input_is_named():
    rows, memberships = sample()
    with pytest.raises(InputError, match="same rows"):
        fit_eraser(rows, memberships[1:])
    with pytest.raises(InputError, match="weight"):
        fit_eraser(rows, memberships, np.zeros(len(rows)))
    with pytest.raises(InputError, match="NaN"):
        fit_eraser(rows * np.nan, memberships)
