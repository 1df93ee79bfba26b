"""The positivity prover, on matrices whose truth is known by construction or from NumPy and SymPy."""

import random

import numpy as np
import pytest
import sympy
from flint import fmpq

from lyapcert.exact.elementary import power
from lyapcert.exact.ldl import negative_direction, squares
from lyapcert.exact.positivity import nonnegative, positive, regular, semidefinite
from lyapcert.exact.scalars import text
from lyapcert.exact.time.functions import TIME as t

ZERO = fmpq(0)


def sqrt(x):
    return power(x, fmpq(1, 2))


FAMILIES = {
    "constant": [fmpq(1), fmpq(1, 3)],
    "algebraic": [fmpq(1), sqrt(2)],
    "rational": [fmpq(1), t, 1 / (t + 1)],
    "rational with a root of two": [sqrt(2), 1 / (t + 1)],
    "one power": [fmpq(1), sqrt(t), 1 / t],
    "two powers": [fmpq(1), power(t, fmpq(-6667, 10000)), sqrt(t + 1)],
    "quotient": [fmpq(1), 1 / (1 + sqrt(t))],
}


def combine(terms, size):
    return [[sum((w * v[i] * v[j] for w, v in terms), ZERO) for j in range(size)] for i in range(size)]


def random_squares(rng, atoms, size, rank):
    def entry():
        return rng.randint(-3, 3) * rng.choice(atoms) + rng.randint(-1, 1)

    return [(fmpq(1), [entry() for _ in range(size)]) for _ in range(rank)]


def is_indefinite(matrix, time):
    """By SymPy, to 80 digits."""
    values = {sympy.Symbol("t"): sympy.Rational(str(time))}
    rows = sympy.Matrix([[sympy.sympify(text(x)).evalf(80, subs=values) for x in row] for row in matrix])
    return not (rows + sympy.Float("1e-60", 80) * sympy.eye(len(matrix))).is_positive_definite


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("family", FAMILIES)
def test_sums_of_squares_are_proved_and_their_neighbours_refused(family, seed):
    rng = random.Random(seed)
    size, start = 2 + seed % 2, fmpq(seed % 3)
    terms = random_squares(rng, FAMILIES[family], size, size - 1)
    singular = combine(terms, size)
    if family != "two powers":  # a minor that mixes powers and touches zero is beyond the method
        assert semidefinite(singular, start).proved
    for change in (fmpq(1, 1000), fmpq(-1, 10**12)):
        matrix = [[x + change * (i == j) for j, x in enumerate(row)] for i, row in enumerate(singular)]
        verdict = semidefinite(matrix, start)
        assert verdict.proved == (change > 0)
        assert verdict.proved or (verdict.witness >= start and is_indefinite(matrix, verdict.witness))


@pytest.mark.parametrize("family", FAMILIES)
def test_squares_add_up_to_the_matrix(family):
    matrix = combine(random_squares(random.Random(1), FAMILIES[family], 3, 2), 3)
    terms = squares(matrix)
    assert len(terms) == 2 and combine(terms, 3) == matrix


def test_constant_matrices_agree_with_numpy():
    rng = np.random.default_rng(0)
    for _ in range(400):
        half = rng.integers(-1, 2, (4, rng.integers(1, 4)))
        array = half @ half.T
        i, j = rng.integers(0, 4, 2)
        array[i, j] = array[j, i] = array[i, j] + rng.integers(-1, 2)
        matrix = [[fmpq(int(x)) for x in row] for row in array]
        truth = np.linalg.eigvalsh(array)[0] > -1e-9
        assert semidefinite(matrix, ZERO).proved == truth
        v = negative_direction(matrix)
        assert v is None if truth else sum(v[a] * matrix[a][b] * v[b] for a in range(4) for b in range(4)) < 0


@pytest.mark.parametrize("seed", range(60))
def test_random_functions_agree_with_their_sampled_minimum(seed):
    rng = random.Random(seed)
    terms = [(rng.randint(-9, 9), rng.choice([0, 1, 3]), fmpq(rng.randint(-12, 5), 6)) for _ in range(4)]
    terms += [(10, 0, fmpq(1)), (10, 0, fmpq(-13, 6))]
    times = np.geomspace(1e-9, 1e9, 400_001)
    least = fmpq(*sum(c * (times + shift) ** float(e) for c, shift, e in terms).min().as_integer_ratio())
    x = sum(c * power(t + shift, e) for c, shift, e in terms) - least
    margin = (1 + abs(least)) / 10**5
    assert positive(x + margin, ZERO, closed=False)
    assert not nonnegative(x - margin, ZERO)


@pytest.mark.parametrize(
    "weight", [fmpq(1), sqrt(2), sqrt(t + 1), power(t + 1, fmpq(6667, 10000)) + power(t, fmpq(1, 3))]
)
def test_narrow_and_late_failures(weight):
    dip = weight * (t - fmpq(73, 10)) ** 2
    assert nonnegative(dip, ZERO) and not positive(dip, ZERO, closed=False)
    assert positive(dip + fmpq(1, 10**22), ZERO, closed=False)
    assert abs(semidefinite([[dip - fmpq(1, 10**22)]], ZERO).witness - fmpq(73, 10)) < fmpq(1, 10**10)
    assert semidefinite([[weight, weight], [weight, weight * (2 - t / 10**9)]], ZERO).witness > 10**9
    assert semidefinite([[weight * (t - fmpq(1, 10**30))]], ZERO).witness < fmpq(1, 10**30)


def test_cancellation_at_both_ends():
    assert positive(1 + t / 2 - sqrt(t + 1), ZERO, closed=False)
    assert positive(sqrt(t + 1) - 1 - t / 2 + t**2 / 8, ZERO, closed=False)
    assert not nonnegative(sqrt(t + 1) - 1 - t / 2 + t**2 / 8 * (1 - fmpq(1, 10**20)), ZERO)
    exponent = fmpq(6667, 10000)
    step = power(t + 1, exponent) - power(t, exponent)
    assert positive(exponent * power(t, exponent - 1) - step, ZERO, closed=False)
    assert not nonnegative(step - exponent * power(t + fmpq(49, 100), exponent - 1), ZERO)


def test_a_failure_too_late_to_reach_is_still_refused():
    assert not nonnegative(2 * power(t, fmpq(2, 3)) - power(t, fmpq(6667, 10000)), fmpq(1))


def test_a_zero_diagonal_needs_a_zero_row():
    for entry in (t - 1, sqrt(t) - 1):
        verdict = semidefinite([[ZERO, entry], [entry, t]], ZERO)
        assert not verdict.proved and verdict.witness != 1
    assert semidefinite([[ZERO, ZERO], [ZERO, sqrt(t)]], ZERO).proved


def test_a_witness_avoids_times_where_the_matrix_vanishes():
    assert semidefinite([[(t - 1) ** 2, t - 1], [t - 1, ZERO]], ZERO).witness not in (None, 1)


@pytest.mark.parametrize(
    ("x", "start", "inside", "closed"),
    [
        (1 / t, 0, True, False),
        (sqrt(t), 0, True, True),
        (sqrt(t - 1), 0, False, False),
        (1 / (t - 2) ** 2, 1, False, False),
        (1 / (t - 2) ** 2, 3, True, True),
        (1 / (t**2 - 2) ** 2, 0, False, False),
        (1 / (t + sqrt(2)), 0, True, True),
        (1 / (1 + sqrt(t)), 0, True, True),
        (1 / (1 - sqrt(t)) ** 2, 0, False, False),
        ((sqrt(t + 1) - 1) / t, 0, True, True),
        (power(t, fmpq(-6667, 10000)), 2, True, True),
    ],
)
def test_regularity(x, start, inside, closed):
    assert regular(x, fmpq(start), closed=False) == nonnegative(x, fmpq(start)) == inside
    assert regular(x, fmpq(start), closed=True) == closed


def test_strict_positivity_at_the_start():
    assert positive(t, ZERO, closed=False) and positive(t + 1, ZERO, closed=True)
    assert not any(positive(x, ZERO, closed=True) for x in (t, 1 / t, -t - 1, ZERO))


def test_an_asymmetric_matrix_is_an_error():
    with pytest.raises(ValueError, match="symmetric"):
        semidefinite([[fmpq(1), ZERO], [fmpq(9), fmpq(1)]], ZERO)
