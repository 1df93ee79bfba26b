"""Algebraic numbers and rounding, against SymPy, mpmath and NumPy."""

import math
import operator
import random
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import mpmath
import numpy as np
import pytest
import sympy
from flint import ctx, fmpq, fmpq_poly
from hypothesis import given, settings
from hypothesis import strategies as st

from lyapcert.exact import scalars as s
from lyapcert.exact.algebraic.numbers import minimal_polynomial, multiplication_matrices, nth_real_root, real_root
from lyapcert.exact.elementary import power
from lyapcert.exact.rounding import float_above, float_below, from_float, simplest_between
from lyapcert.exact.scalars import Unsupported, text
from lyapcert.exact.sympy_text import sympy_text
from lyapcert.exact.time.functions import TIME


def sqrt(x):
    return power(x, fmpq(1, 2))


def close(x, truth):
    return abs(sympy.sympify(sympy_text(s.tree(x))).evalf(60) - sympy.Float(truth, 60)) < 1e-40 * (1 + abs(truth))


@pytest.mark.parametrize("seed", range(30))
def test_arithmetic_agrees_with_mpmath(seed):
    rng = random.Random(seed)
    with mpmath.workdps(90):
        roots = [(sqrt(fmpq(1, 10)), mpmath.sqrt(10) / 10), (sqrt(2), mpmath.sqrt(2)), (sqrt(45), mpmath.sqrt(45))]
        roots += [(power(2, fmpq(1, 3)), mpmath.cbrt(2)), (sqrt(1 + sqrt(2)), mpmath.sqrt(1 + mpmath.sqrt(2)))]
        roots += [(nth_real_root([1, -3, 0, 1], 2), 2 * mpmath.cos(2 * mpmath.pi / 9))]
        pool = [*rng.sample(roots, 3), (fmpq(-3, 7), mpmath.mpf(-3) / 7), (fmpq(2), mpmath.mpf(2))]
        for _ in range(6):
            (a, a_truth), (b, b_truth) = rng.sample(pool, 2)
            apply = rng.choice([operator.add, operator.sub, operator.mul, operator.truediv])
            x, truth = apply(a, b), apply(a_truth, b_truth)
            assert s.to_float(x) == pytest.approx(float(truth), rel=1e-15, abs=1e-60)
            assert (a + b) - b == a and hash((a + b) - b) == hash(a)
            if x:
                assert s.sign(x) == mpmath.sign(truth) and (x < 1) == (truth < 1 - 1e-60)
                pool.append((x, truth))
        assert close(*pool[-1])


def test_identities_collapse_to_rationals():
    cube = power(2, fmpq(1, 3))
    b = 3 / sqrt(2)
    for x, value in [
        (sqrt(fmpq(1, 10)) * sqrt(10), 1),
        (sqrt(2) * sqrt(3) - sqrt(6), 0),
        (sqrt(5 + 2 * sqrt(6)) - sqrt(2) - sqrt(3), 0),
        (power(4, fmpq(1, 3)) * cube, 2),
        (cube**-3, fmpq(1, 2)),
        ((b - sqrt(b**2 - 4)) ** 2, 2),
        (power(fmpq(1, 1024), fmpq(3, 10)), fmpq(1, 8)),
        (power(1, fmpq(6667, 10000)), 1),
        (power(-1, 10**30 + 1), -1),
        (power(0, fmpq(1, 2)), 0),
        (sqrt(2 * (2**89 - 1) ** 2 * (2**61 - 1)) / sqrt(2 * (2**61 - 1)), 2**89 - 1),
    ]:
        assert type(x) is fmpq and x == value


def test_sign_of_a_tiny_difference():
    below = fmpq(math.isqrt(2 * 10**2000), 10**1000)
    assert below < sqrt(2) < below + fmpq(1, 10**1000)
    assert float((sqrt(2) - 1) ** 200) == pytest.approx((math.sqrt(2) - 1) ** 200, rel=1e-12, abs=0)


@pytest.mark.parametrize("degree", [2, 3, 5, 12])
def test_real_roots_agree_with_numpy(degree):
    half = np.random.default_rng(degree).integers(-5, 6, (degree, degree))
    polynomial = fmpq_poly([int(c) for c in sympy.Matrix(half + half.T).charpoly().all_coeffs()[::-1]])
    for index, eigenvalue in enumerate(np.linalg.eigvalsh(half + half.T)):
        root = real_root(polynomial, eigenvalue)
        assert float(root) == pytest.approx(eigenvalue)
        assert root == nth_real_root(polynomial.coeffs(), index)
        assert polynomial % minimal_polynomial(root) == 0


@pytest.mark.parametrize(
    "coefficients", [[1, 0, -10, 0, 1], [-1, 0, -1, 0, 1], [1, 0, -3, 0, 0, 0, 1], [-2, 2, 5, 4, 1]]
)
def test_symmetric_roots_keep_their_order(coefficients):
    truth = sorted(root.real for root in np.roots(coefficients[::-1]) if abs(root.imag) < 1e-9)
    assert [float(real_root(fmpq_poly(coefficients), near)) for near in truth] == pytest.approx(truth)


def test_minimal_polynomial_and_matrices():
    assert minimal_polynomial(sqrt(2) + sqrt(3)) == fmpq_poly([1, 0, -10, 0, 1])
    assert minimal_polynomial(fmpq(2, 3)) == fmpq_poly([fmpq(-2, 3), 1])
    two, three, six, five = multiplication_matrices([sqrt(2), sqrt(3), sqrt(6), fmpq(5)])
    assert two * three == six and two * two + three * three == five and six.nrows() == 4


def test_text_is_what_a_person_writes():
    for x, expected in [
        (fmpq(-4, 3), "-4/3"),
        (3 - sqrt(5), "3 - sqrt(5)"),
        (sqrt(fmpq(1, 10)) * 4 / 3, "2*sqrt(10)/15"),
        (sqrt(2) * sqrt(5) + sqrt(2), "sqrt(2) + sqrt(10)"),
        (power(2, fmpq(2, 3)), "2^(2/3)"),
        (nth_real_root([1, -3, 0, 1], 1), "root(1, -3, 0, 1, 1)"),
        (power(10, 5000), "1" + "0" * 5000),
    ]:
        assert text(x) == expected


@pytest.mark.parametrize(
    ("compute", "message"),
    [
        (lambda: power(9, power(9, 9)), "too large"),
        (lambda: power(1 + sqrt(2), 10**9), "too large"),
        (lambda: power(2, fmpq(1, 10000)), "roots"),
        (lambda: math.prod(sqrt(p) for p in sympy.primerange(114)), "roots"),
        (lambda: power(-8, fmpq(1, 3)), "negative.*not a real number"),
        (lambda: power(2, sqrt(2)), "rational"),
        (lambda: nth_real_root([1, 0, 1], 0), "0 real roots"),
        (lambda: nth_real_root([-2, 4 * 10**30, -2 * 10**60, *[0] * 29, 1], 1), "too close"),
        (lambda: nth_real_root([1] * 5000, 0), "roots"),
    ],
)
def test_refusals(compute, message):
    with pytest.raises(Unsupported, match=message):
        compute()


def test_division_by_zero():
    for compute in (lambda: sqrt(2) / 0, lambda: TIME / fmpq(0), lambda: power(0, -1), lambda: power(0, fmpq(-1, 2))):
        with pytest.raises(ZeroDivisionError):
            compute()


@settings(derandomize=True, deadline=None)
@given(st.fractions(-20, 20, max_denominator=60), st.fractions(0, 2, max_denominator=500))
def test_simplest_between_agrees_with_a_search(low, width):
    high = low + width
    found = simplest_between(fmpq(*low.as_integer_ratio()), fmpq(*high.as_integer_ratio()))
    assert low <= Fraction(int(found.p), int(found.q)) <= high
    assert found.q == next(q for q in range(1, 61) if math.ceil(low * q) <= high * q)


def test_simplest_between_irrational_ends():
    assert simplest_between(sqrt(2), sqrt(2) + fmpq(1, 100)) == fmpq(17, 12)


@pytest.mark.parametrize("x", [fmpq(1, 3), fmpq(-1, 10), sqrt(2), -sqrt(3), fmpq(1, 10**400), sqrt(2) / 10**320])
def test_directed_rounding_gives_neighbours(x):
    below, above = float_below(x), float_above(x)
    assert from_float(below) < x < from_float(above) and math.nextafter(below, math.inf) == above


def test_rounding_of_exact_and_huge_numbers():
    assert float_below(fmpq(3, 4)) == float_above(fmpq(3, 4)) == 0.75
    assert float_above(fmpq(10**400)) == math.inf > float_below(fmpq(10**400)) > 1e308


def test_threads_leave_the_precision_alone():
    before = ctx.prec

    def digits(n):
        below = fmpq(math.isqrt(n * 10**600), 10**300)
        return below <= sqrt(n) < below + fmpq(1, 10**300) and s.enclose(fmpq(1, 3)).rel_accuracy_bits() < before + 5

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(digits, range(2, 300)))
    assert ctx.prec == before
