"""The matrix layer, against eigenvalues and linear programs."""

import numpy as np
import pytest
from flint import fmpq
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import linprog

from lyapcert.exact.linear import Combination, Subspace
from lyapcert.sdp.backends import backend
from lyapcert.sdp.faces import forced_zeros, interior
from lyapcert.sdp.lmi import Lmi, times_rate
from lyapcert.sdp.rates import maximise_rate
from lyapcert.sdp.recognition import recognised
from lyapcert.sdp.rounding import Preference, exact_point, holds

DENSE = np.array([[4.0, 1.0, -2.0], [1.0, 3.0, 0.5], [-2.0, 0.5, 7.0]])
small_matrices = st.lists(st.lists(st.integers(-2, 2), min_size=3, max_size=3), min_size=1, max_size=6)


def linear(values):
    return Combination().add({key: fmpq(value) for key, value in dict(values).items()})


@given(small_matrices)
@settings(derandomize=True, deadline=None)
def test_a_subspace_is_the_null_space(rows):
    basis = Subspace(linear(enumerate(row)) for row in rows).basis(range(3))
    assert len(basis) == 3 - np.linalg.matrix_rank(rows)
    assert all(linear(enumerate(row)).at(vector) == 0 for row in rows for vector in basis)


@given(small_matrices)
@settings(derandomize=True, deadline=None)
def test_forced_zeros_agree_with_a_linear_program(rows):
    matrix = np.array(rows, float)
    zeros = forced_zeros({index: linear(enumerate(row)) for index, row in enumerate(rows)})
    can_be_positive = linprog(np.zeros(3), -matrix, -np.ones(len(rows)), bounds=(None, None)).success
    assert can_be_positive == (not zeros)
    for index in zeros:
        assert linprog(-matrix[index], -matrix, np.zeros(len(rows)), bounds=(-1, 1)).fun == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize("unit", [fmpq(1, 10**9), fmpq(1), fmpq(10**9)])
@pytest.mark.parametrize("solver", ["path", "clarabel"])
def test_the_rate_ends_just_below_the_least_eigenvalue(unit, solver):
    entries = {
        (i, j): linear({0: fmpq(int(2 * DENSE[i, j]), 2) * unit, times_rate(0): -(i == j)})
        for j in range(3)
        for i in range(j + 1)
    }
    pencil = Lmi({**entries, (9, 9): linear({0: 1})})
    rate, point = next(maximise_rate(pencil, backend(solver), accuracy=1e-9).solutions())
    assert 1 - 2e-9 < float(rate / unit) / np.linalg.eigvalsh(DENSE)[0] <= 1
    assert holds(pencil.at(rate), point)


def test_a_point_is_found_where_the_block_must_be_singular():
    """[[x, 3x + y], [., 9x - y]] is semidefinite only for -15x <= y <= 0, and the last row asks for y >= 0."""
    entries = {(0, 0): {0: 1}, (0, 1): {0: 3, 1: 1}, (1, 1): {0: 9, 1: -1}, (5, 5): {1: 1}}
    lmi = Lmi({position: linear(entry) for position, entry in entries.items()})
    assert exact_point(interior(lmi, backend()), Preference()) == {0: 1}


def test_only_simple_numbers_are_recognised():
    assert recognised(4e-6 / 3 * (1 + 1e-9), 3e-7) == fmpq(4, 3_000_000)
    assert recognised(1.4325953443, 3e-7, chance=1e-4) is None
