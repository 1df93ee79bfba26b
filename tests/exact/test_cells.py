"""The decision of sign conditions, against geometry and against a grid; and formulas, against their values."""

from itertools import product

import pytest
from flint import fmpq, fmpq_mpoly_ctx
from hypothesis import given, settings
from hypothesis import strategies as st

from lyapcert.exact.elementary import power
from lyapcert.exact.parametric.cells import value, witness
from lyapcert.exact.parametric.domains import NONNEGATIVE, NONZERO, NOUGHT, POSITIVE, Domain, Undecided
from lyapcert.exact.parametric.variables import CLOCK
from lyapcert.exact.positivity import nonnegative, positive, regular, semidefinite
from lyapcert.exact.scalars import Unsupported, derivative, leading, shifted, sign, text, value_at
from lyapcert.exact.time.functions import TIME
from lyapcert.language import read_scalar
from lyapcert.model.arithmetic import Arithmetic

RING = fmpq_mpoly_ctx.get(("x", "y", "z", "w"))
x, y, z, w = RING.gens()
HALF, ZERO = fmpq(1, 2), fmpq(0)
SIGNS = [POSITIVE, NONNEGATIVE, NONZERO, NOUGHT, (-1,), (-1, 0)]
seeded = settings(max_examples=60, deadline=None, derandomize=True)


def holds(conditions, point):
    point = dict.fromkeys(range(4), fmpq(1)) | point
    return all(sign(value(p, point)) in signs for p, signs in conditions)


@pytest.mark.parametrize(
    ("conditions", "is_possible"),
    [
        ([(-((x**2 - 2) ** 2) - (y**2 - 3) ** 2, NONNEGATIVE)], True),
        ([(-((x**2 - 2) ** 2) - (y**2 - 3) ** 2, POSITIVE)], False),
        ([(1 - x**2 - y**2, NONNEGATIVE), ((x + y) ** 2 - 2, NONNEGATIVE)], True),
        ([(1 - x**2 - y**2, NONNEGATIVE), ((x + y) ** 2 - 2, POSITIVE)], False),
        ([(x**4 * y**2 + x**2 * y**4 - 3 * x**2 * y**2 + 1, (-1,))], False),
        ([(x**4 * y**2 + x**2 * y**4 - 3 * x**2 * y**2 + 1 - fmpq(1, 10**30), (-1,))], True),
        ([(x**2 * (x - 1), NONNEGATIVE), (1 - 2 * x, POSITIVE)], True),
        ([(x**2 - z * y**2, NOUGHT), (z + 1 + x, (-1,))], True),
        ([(x**2 - z * y**2, NOUGHT), (z + x**2, (-1,)), (y - 1, POSITIVE)], False),
        ([(x * z + y * w + x, NOUGHT), (x**2 + y**2, NOUGHT), (z - w**2 - 1, POSITIVE)], True),
        ([(x, POSITIVE), (y, POSITIVE), (z, POSITIVE), (x**3 + y**3 + z**3 - 3 * x * y * z, (-1,))], False),
    ],
)
def test_thin_sets_and_tangencies_are_decided(conditions, is_possible):
    point = witness(conditions)
    assert (point is not None) == is_possible
    assert point is None or holds(conditions, point)


polynomials = st.lists(st.integers(-2, 2), min_size=6, max_size=6).map(
    lambda c: sum(a * m for a, m in zip(c, (x**0, x, y, x * x, x * y, y * y), strict=True))
)


@seeded
@given(st.lists(st.tuples(polynomials, st.sampled_from(SIGNS)), min_size=1, max_size=3))
def test_a_witness_exists_whenever_a_grid_has_one(conditions):
    if (point := witness(conditions)) is not None:
        assert holds(conditions, point)
    else:
        grid = [fmpq(n, 2) for n in range(-6, 7)]
        assert not any(holds(conditions, {0: a, 1: b}) for a, b in product(grid, grid))


def heavy_damping(signs=POSITIVE):
    domain = Domain(["b", "mu"])
    b, mu = domain.symbols.values()
    domain.constraints += [(b, POSITIVE), (mu, POSITIVE), (2 * b * b - 9 * mu, signs)]
    return domain, b, mu, power(b * b - 4 * mu, HALF)


def test_a_sign_with_a_root_holds_up_to_the_boundary_and_not_on_it():
    _, b, _, root = heavy_damping()
    assert sign(3 * root - b) == 1 and sign(root - b) == -1
    _, b, _, root = heavy_damping(NONNEGATIVE)
    assert nonnegative(3 * root - b, ZERO) and not positive(3 * root - b, ZERO, closed=False)
    with pytest.raises(Undecided):
        sign(3 * root - b)


@seeded
@given(st.lists(st.integers(-3, 3), min_size=4, max_size=4), st.sampled_from(SIGNS))
def test_a_proved_sign_is_the_sign_at_every_point(c, signs):
    domain, b, mu, root = heavy_damping(NONNEGATIVE)
    formula = c[0] * b + c[1] * root + c[2] * power(mu, HALF) + c[3] * mu
    if domain.proves(formula, signs):
        points = [{"b": fmpq(n), "mu": fmpq(2 * n * n, 9) * fmpq(m, 4)} for n in (1, 6, 40) for m in (1, 2, 3, 4)]
        assert all(sign(formula and formula.at(point)) in signs for point in points)
    elif formula:
        point = domain.refuted[1]
        assert sign(formula.at({"b": point[CLOCK + 1], "mu": point[CLOCK + 2]})) not in signs


@seeded
@given(st.lists(st.tuples(st.sampled_from("+-*/"), st.integers(0, 5)), min_size=1, max_size=5))
def test_arithmetic_commutes_with_evaluation_and_text_reads_back(steps):
    domain, b, mu, root = heavy_damping()
    point = {"b": fmpq(17, 3), "mu": fmpq(5, 7)}
    atoms = [b, mu, root, power(fmpq(2), HALF), fmpq(3, 2), b + root]
    numbers = [atom.at(point) if hasattr(atom, "at") else atom for atom in atoms]
    formula, number = b, point["b"]
    for operator, index in steps:
        apply = {"+": lambda u, v: u + v, "-": lambda u, v: u - v, "*": lambda u, v: u * v, "/": lambda u, v: u / v}
        formula, number = apply[operator](formula, atoms[index]), apply[operator](number, numbers[index])
    node = read_scalar(text(formula), "t", frozenset(point))
    assert Arithmetic({}, point).scalar(node) == number
    assert Arithmetic({}, domain.symbols).scalar(node) == formula


def test_the_root_of_a_square_is_its_absolute_value():
    _, b, mu, _ = heavy_damping()
    assert power((4 * mu - b * b) ** 2, HALF) == b * b - 4 * mu
    with pytest.raises(Undecided):
        power((b - 1) ** 2, HALF)


def test_dependent_roots_cancel():
    _, b, mu, _ = heavy_damping()
    assert power(b, HALF) * power(2 * mu, HALF) - power(8 * b * mu, HALF) / 2 == 0


def test_a_divisor_that_cancels_is_remembered():
    domain, b, _, _ = heavy_damping()
    assert domain.is_defined(ZERO)
    assert (b - 1) / (b - 1) == 1
    assert not domain.is_defined(ZERO)


def test_a_vanishing_pivot_hides_nothing():
    domain = Domain(["a"])
    [a] = domain.symbols.values()
    domain.constraints.append((a * a * (a - 1), NONNEGATIVE))  # a = 0, or a >= 1
    assert semidefinite([[a, a], [a, a]], ZERO).proved
    assert not semidefinite([[a, a], [a, 2 * a - 1]], ZERO).proved


def test_formulas_in_time():
    _, b, _, _ = heavy_damping()
    damping = b / (TIME + b)
    assert derivative(damping) == -b / (TIME + b) ** 2 and shifted(damping, 1) == b / (TIME + 1 + b)
    assert leading(damping) == (-1, b) and value_at(damping, 0) == 1 and value_at(b / TIME, 0) is None
    assert regular(b / TIME, ZERO, closed=False) and not regular(b / TIME, ZERO, closed=True)
    assert not regular(1 / (TIME - b), fmpq(10**9), closed=False)
    with pytest.raises(Unsupported):
        leading((b - 1) * TIME + 1)
