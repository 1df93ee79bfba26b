"""Trees, text and SymPy text of scalars, against SymPy's own reading and against the text of the first release."""

import builtins
import keyword

import pytest
import sympy
from flint import fmpq

import lyapcert
from lyapcert.exact.elementary import power, root, time
from lyapcert.exact.parametric.domains import POSITIVE, Domain
from lyapcert.exact.scalars import text, tree
from lyapcert.exact.sympy_text import piecewise_text, sympy_text
from lyapcert.exact.tree import Number, Operation, Symbol, rational
from lyapcert.studies.symbolic import to_sympy

HALF, THIRD, t = fmpq(1, 2), fmpq(1, 3), time()


def formulas():
    domain = Domain(["gamma", "lambda", "a"])
    gamma, lam, a = domain.symbols.values()
    domain.constraints += [(x, POSITIVE) for x in (gamma, lam, a)]
    return [
        (2 * gamma / (3 * t), "2*gamma/(3*k)"),
        (power(a**2 + lam, HALF) - a, "sqrt(lambda + a^2) - a"),
        (gamma * power(t + 1, 1 - a), "gamma*(k + 1)^(1 - a)"),
    ]


WRITTEN = [
    (fmpq(-4, 3), "-4/3"),
    (3 - power(fmpq(5), HALF), "3 - sqrt(5)"),
    (power(fmpq(2), HALF) * power(fmpq(3), HALF) + power(fmpq(2), HALF), "sqrt(2) + sqrt(6)"),
    (power(power(fmpq(2), HALF), THIRD), "(sqrt(2))^(1/3)"),
    (root([1, -3, 0, 1], 1) ** 2 / 2, "root(1, -3, 0, 1, 1)^2/2"),
    (-3 / (2 * t * (t + 1)), "-3/(2*k*(k + 1))"),
    (power(t + 1, -2 * THIRD), "(k + 1)^(-2/3)"),
    (1 / (1 + power(t, HALF)), "1/(sqrt(k) + 1)"),
    *formulas(),
]


@pytest.mark.parametrize(("value", "written"), WRITTEN, ids=[written for _, written in WRITTEN])
def test_the_three_printers_agree(value, written):
    """Certificates name some points by this text, so it must not change."""
    assert text(value, "k") == written
    assert sympy.expand(sympy.sympify(sympy_text(tree(value, "k"))) - to_sympy(value, "k")) == 0


def test_a_tree_has_no_negative_number_and_marks_the_clock():
    quotient = Operation("quotient", (Number(fmpq(3)), Symbol("clock", "k")))
    assert tree(-3 / t, "k") == Operation("negation", (quotient,))


def test_a_name_is_wrapped_exactly_if_sympify_would_misread_it():
    def is_read_plainly(name):
        try:
            read = sympy.sympify(name)
        except (sympy.SympifyError, TypeError):
            return False
        return isinstance(read, sympy.Symbol) and read == sympy.Symbol(name)

    usual = ["mu", "L", "alpha", "h", "x", "e", "sigma", "tau", "rho", "eta", "L_1", "match"]
    for name in [*usual, *sympy.__all__, *vars(builtins), *keyword.kwlist]:
        if not name.startswith("_"):
            written = sympy_text(Symbol("parameter", name))
            assert sympy.sympify(written) == sympy.Symbol(name)
            # A name that only another version of SymPy takes is wrapped too.
            assert written == name or not is_read_plainly(name) or (name not in usual and name not in dir(sympy))


def test_conditions_are_read_as_written():
    beta, n, two = Symbol("parameter", "beta"), Symbol("parameter", "N"), Number(fmpq(2))
    least = Operation("min", (n, two))
    cases = [([(beta, "<", least), (two, "<=", n)], beta), ([(beta, "=", n)], least), ([], rational(fmpq(-1)))]
    rate = sympy.sympify(piecewise_text(cases))
    points = [(1, 3), (1, 1), (5, 5), (5, 3)]
    assert [rate.subs(zip(sympy.symbols("beta N"), point, strict=True)) for point in points] == [1, 1, 2, -1]


def test_a_repeated_root_is_counted_once():
    """(x + 1)^2 (x - 2) has the distinct roots -1 and 2."""
    node = Operation("root", tuple(rational(fmpq(n)) for n in (-2, -3, 0, 1, 1)))
    assert sympy.sympify(sympy_text(node)) == 2 == root([-2, -3, 0, 1], 1)


@pytest.mark.parametrize("name", ["gamma", "lambda", "E"])
def test_the_rate_of_a_range_is_text_that_sympy_reads(name):
    result = lyapcert.certify(f"x'' + ({name}/t)*x' + grad f(x) = 0", "f: convex", for_all=f"{name} > 0")
    rate = sympy.sympify(result.rate_exact)
    assert rate == result.rate_sympy()
    assert [rate.subs(sympy.Symbol(name), r) for r in (sympy.Rational(3, 2), 7)] == [1, 2]
