"""The symbolic layer, against the LMIs of Moucer, Taylor and Bach (2023) and against certified rates."""

import pytest
import sympy
from flint import fmpq, fmpq_poly
from sympy import Matrix, Rational, sqrt, symbols

import lyapcert
from lyapcert.errors import ProblemError
from lyapcert.exact.algebraic.numbers import real_root
from lyapcert.exact.elementary import power
from lyapcert.exact.scalars import to_float
from lyapcert.exact.time.functions import TIME
from lyapcert.studies.symbolic import lyapunov_expression, to_sympy

FLOW, OSCILLATOR = "x' = -grad f(x)", "x'' + beta*x' + grad f(x) = 0"
DESCENT, STRONG = "x[k+1] = x[k] - h*grad f(x[k])", "f: strongly_convex(mu)"
BOTH = "f: strongly_convex(mu), smooth(L)"
POLYAK_V = "f(x) - f* + 4/9*|x - x*|^2 + 4/3*<x - x*, x'> + |x'|^2/2"
a, p11, p12, p22, tau, mu, beta, l1, l2, t = symbols("a p11 p12 p22 tau mu beta lambda1 lambda2 t")


def same(left, right):
    return (Matrix([left]) - Matrix([right])).applyfunc(sympy.simplify).is_zero_matrix


def test_the_gradient_flow():
    model = lyapcert.symbolic(FLOW, STRONG)
    lmi = model.lmi()
    assert model.basis == lmi.decrease.basis == ["x - x*", "grad f(x)"]
    assert same(-lmi.decrease.matrix, Matrix([[tau * p11 - mu * (l1 + l2) / 2, l1 / 2 - p11], [l1 / 2 - p11, -a]]))
    assert lmi.decrease.equalities == {"f(x) - f*": l1 - l2 - tau * a}
    F, ee, eg = map(sympy.Symbol, ("(f(x) - f*)", "|x - x*|^2", "<x - x*, grad f(x)>"))
    assert list(model.inequalities.values()) == [eg - F - mu * ee / 2, F - mu * ee / 2]
    assert model.measure == F and lmi.lyapunov == a * F + p11 * ee


def test_the_oscillator():
    lmi = lyapcert.symbolic(OSCILLATOR, STRONG).lmi()
    first = [tau * p11 - mu * (l1 + l2) / 2, p11 + (tau - beta) * p12, l1 / 2 - p12]
    second = [first[1], 2 * p12 + (tau - 2 * beta) * p22, a / 2 - p22]
    assert same(-lmi.decrease.matrix, Matrix([first, second, [first[2], second[2], 0]]))
    assert lmi.decrease.equalities == {"f(x) - f*": l1 - l2 - tau * a}
    rate = 4 * sqrt(mu) / 3
    known = {beta: 2 * sqrt(mu), a: 1, p11: 4 * mu / 9, p12: rate / 2, p22: Rational(1, 2), tau: rate, l1: rate, l2: 0}
    assert lmi.decrease.matrix.subs(known).subs(mu, 2).is_positive_semidefinite


def test_the_differential_lmi_of_the_convex_gradient_flow():
    lmi = lyapcert.symbolic(FLOW, "f: convex").lmi(varying=True)
    a, c = lmi.coefficients.values()
    l1, l2 = lmi.decrease_multipliers.values()
    assert same(-lmi.decrease.matrix.subs(lmi.rate, 0), Matrix([[c.diff(t), l1 / 2 - c], [l1 / 2 - c, -a]]))
    assert lmi.decrease.equalities["f(x) - f*"].subs(lmi.rate, 0) == l1 - l2 - a.diff(t)


def test_the_textbook_function_solves_the_lmi_of_nesterovs_flow():
    lmi = lyapcert.symbolic("x'' + (r/t)*x' + grad f(x) = 0", "f: convex").lmi()
    unknowns = [sympy.Function(name)(t) for name in ("a", "p11", "p12", "p22", "lambda1", "lambda2", "tau")]
    r = symbols("r")
    known = dict(zip(unknowns, [t**2, r - 1, t, t**2 / 2, 2 * t, 0, 0], strict=True))
    assert same(lmi.decrease.matrix.subs(known).doit(), sympy.diag(0, (r - 3) * t, 0))
    assert lmi.decrease.equalities["f(x) - f*"].subs(known).doit() == 0


def test_an_iteration_takes_its_unknowns_one_step_later_and_learns_the_order_of_its_constants():
    model = lyapcert.symbolic(DESCENT, BOTH)
    k, L = symbols("k L")
    assert model.assumptions == [L - mu > 0]
    lmi, p = model.lmi(varying=True), sympy.Function("p11")
    corner = lmi.decrease.matrix[0, 0].subs(dict.fromkeys([lmi.rate, *lmi.decrease_multipliers.values()], 0))
    assert corner == p(k) - p(k + 1)


def test_itos_term_with_a_symbolic_exponent():
    dynamics, alpha = "dx = -h*grad f(x)*dt + h*S*dB", symbols("alpha")
    lmi = lyapcert.symbolic(dynamics, "f: convex; S: noise(s2)", {"h": "(t + 1)^(-alpha)"}).lmi()
    row = lmi.decrease.basis.index("S*dB")
    variance = lmi.decrease_multipliers["variance of S*dB"]
    assert same(lmi.decrease.matrix[row, row], variance - lmi.coefficients["|x - x*|^2"] * (t + 1) ** (-2 * alpha))
    assert lmi.decrease.matrix[-1, -1] == lmi.noise - symbols("s2") * variance


def test_symbols_agree_with_numbers():
    values = {"h": Rational(3, 20), "mu": Rational(1, 2), "L": Rational(7)}
    general = lyapcert.symbolic(DESCENT, BOTH).lmi().decrease.matrix
    assert same(general.subs(values), lyapcert.symbolic(DESCENT, BOTH, values).lmi().decrease.matrix)


def test_a_range_frees_a_parameter_of_the_catalogue():
    assert lyapcert.symbolic("polyak", for_all="mu > 0").lmi().decrease.matrix.has(sqrt(mu))


def test_an_unknown_never_takes_a_parameters_name():
    lmi = lyapcert.symbolic("x' = -a*grad f(x)", STRONG).lmi()
    assert lmi.decrease.matrix[1, 1] == a * lmi.coefficients["f(x) - f*"] != a**2


@pytest.mark.parametrize(
    ("dynamics", "assume", "params", "lyapunov"),
    [
        (FLOW, STRONG, {"mu": 0.1}, "f(x) - f*"),
        (OSCILLATOR, STRONG, {"mu": 1, "beta": 2}, POLYAK_V),
        (DESCENT, BOTH, {"mu": 1, "L": 10, "h": 0.19}, "|x - x*|^2"),
        ("dx = -grad f(x)*dt + S*dB", BOTH + "; S: noise(1)", {"mu": 1, "L": 4}, "f(x) - f*"),
    ],
)
def test_the_worst_case_has_the_certified_rate(dynamics, assume, params, lyapunov):
    problem = lyapcert.symbolic(dynamics, assume, params, lyapunov=lyapunov).worst_case()
    rate = lyapcert.certify(dynamics, assume, params, lyapunov=lyapunov).rate
    assert problem.solve("CLARABEL") == pytest.approx(rate, rel=1e-4)


def test_the_worst_case_at_a_time():
    model = lyapcert.symbolic("nesterov", lyapunov="f(x) - f* + 2*|(x - x*)/t + x'/2|^2")
    assert model.worst_case(at=8).solve("CLARABEL") == pytest.approx(2 / 8, rel=1e-4)
    for at, words in ((None, "depends on time"), (0, "singular")):
        with pytest.raises(ProblemError, match=words):
            model.worst_case(at)


def test_the_worst_case_needs_numbers_and_a_function():
    with pytest.raises(ProblemError, match="mu has no value"):
        lyapcert.symbolic(FLOW, STRONG, lyapunov="f(x) - f*").worst_case()
    with pytest.raises(ProblemError, match="given V"):
        lyapcert.symbolic(FLOW, STRONG, {"mu": 1}).worst_case()


def test_exact_values_become_sympy_values():
    assert to_sympy(3 - power(fmpq(5), fmpq(1, 2))) == 3 - sqrt(5)
    assert to_sympy(3 / TIME * power(TIME + 1, fmpq(-2, 3))) == 3 / t / (t + 1) ** Rational(2, 3)
    cubic = real_root(fmpq_poly([1, -3, 0, 1]), 0.3)
    assert float(to_sympy(cubic)) == pytest.approx(to_float(cubic), rel=1e-14)
    [(_, theorem)] = lyapcert.check(lyapcert.certify("polyak", for_all="mu > 0").certificate).pieces
    assert to_sympy(theorem.claim.rate) == 4 * sqrt(mu) / 3
    assert lyapunov_expression(theorem).coeff(sympy.Symbol("|x - x*|^2")) == 4 * mu / 9


def test_a_rate_in_pieces_becomes_a_piecewise():
    rate, r = lyapcert.certify("nesterov", for_all="r > 0").rate_sympy(), symbols("r")
    assert [rate.subs(r, value) for value in (Rational(3, 2), 3, 7)] == [1, 2, 2]
