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


def unknowns(*names, clock=t):
    return [sympy.Function(name)(clock) for name in names]


@pytest.mark.parametrize(
    ("dynamics", "params"),
    [
        (OSCILLATOR, {"beta": sympy.Function("beta")(t)}),
        (OSCILLATOR, {"beta": sympy.Function("beta")(sympy.Symbol("t", positive=True))}),
        ("x'' + beta(t)*x' + grad f(x) = 0", None),
        (r"\ddot x_t + \beta_t \dot x_t + \nabla f(x_t) = 0", None),
    ],
)
def test_a_general_damping_gives_the_differential_lmi(dynamics, params):
    model = lyapcert.symbolic(dynamics, STRONG, params)
    lmi = model.lmi()
    a, p11, p12, p22, l1, l2, tau, b = unknowns("a", "p11", "p12", "p22", "lambda1", "lambda2", "tau", "beta")
    assert model.parameters == {"mu": mu, "beta": b}
    first = [p11.diff(t) + tau * p11 - mu * (l1 + l2) / 2, p12.diff(t) + p11 + (tau - b) * p12, l1 / 2 - p12]
    second = [first[1], p22.diff(t) + 2 * p12 + (tau - 2 * b) * p22, a / 2 - p22]
    assert same(-lmi.decrease.matrix, Matrix([first, second, [first[2], second[2], 0]]))
    assert lmi.decrease.equalities == {"f(x) - f*": l1 - l2 - tau * a - a.diff(t)}


def test_a_function_in_v_keeps_its_derivative():
    """With a' = h, the function a F + |x - x*|^2/2 falls at the speed a h |g|^2, and the noise adds h^2/2 |S dB|^2."""
    a, h = unknowns("a", "h")
    flow = lyapcert.symbolic("x' = -h_t*grad f(x)", "f: convex", lyapunov="a(t)*(f(x) - f*) + |x - x*|^2/2").lmi()
    l1, l2 = flow.decrease_multipliers.values()
    assert flow.decrease.equalities["f(x) - f*"].subs(flow.rate, 0) == l1 - l2 - a.diff(t)
    assert flow.decrease.matrix.subs({flow.rate: 0, l1: h}) == sympy.diag(0, a * h)

    values = {"a": a, "h": a.diff(t)}
    sde = "dx = -h*grad f(x)*dt + h*S*dB"
    lmi = lyapcert.symbolic(sde, "f: convex, smooth(L); S: noise(s2)", values, lyapunov="a*|x - x*|^2/2").lmi()
    matrix = lmi.decrease.matrix.subs(dict.fromkeys([lmi.rate, *lmi.decrease_multipliers.values()], 0))
    e, g, noise = map(lmi.decrease.basis.index, ("x - x*", "grad f(x)", "S*dB"))
    h = a.diff(t)
    assert [matrix[e, e], matrix[e, g], matrix[noise, noise]] == [-h / 2, a * h / 2, -a * h**2 / 2]


@pytest.mark.parametrize(
    "value",
    [
        lambda b: 3 / b + mu,
        lambda b: sqrt(1 + b),
        lambda b: b.diff(t) / b,
        lambda b: b ** symbols("alpha") / 2,
        lambda b: sympy.exp(b / 2),
        lambda b: 2**b,
    ],
)
def test_general_functions_agree_with_the_chain_rule(value):
    """V = c |x - x*|^2 under x' = -c g changes by c' |x - x*|^2 - 2 c^2 <x - x*, g>."""
    c = value(*unknowns("b"))
    lmi = lyapcert.symbolic("x' = -c*grad f(x)", STRONG, {"c": c}, lyapunov="c*|x - x*|^2").lmi()
    matrix = lmi.decrease.matrix.subs(dict.fromkeys([lmi.rate, *lmi.decrease_multipliers.values()], 0))
    assert same(matrix, Matrix([[-c.diff(t), c**2], [c**2, 0]]))


def test_a_general_function_agrees_with_a_formula():
    dynamics, assume = "x'' + b(t)*x' + grad f(x + b(t)*x') = 0", BOTH
    [b] = unknowns("b")
    general = lyapcert.symbolic(dynamics, assume).lmi().decrease
    special = lyapcert.symbolic(dynamics, assume, {"b": "3/t"}).lmi().decrease
    assert general.basis == special.basis and general.matrix.has(b.diff(t))
    assert same(general.matrix.subs(b, 3 / t).doit(), special.matrix)


@pytest.mark.parametrize(
    "dynamics",
    [
        "x[k+1] = x[k] - h[k]*grad f(x[k])",
        "x[k+1] = x[k] - h_{k+1}*grad f(x[k])",
        "y[k] = x[k] + h[k]*(x[k] - x[k-1]); x[k+1] = y[k] - grad f(y[k])/L",
        "x[n+1] = x[n] - grad f(x[n] + h[n+1]*(x[n] - x[n-1]))/L",
    ],
)
def test_a_general_sequence_is_shifted_with_its_iteration(dynamics):
    k, h = symbols("k"), sympy.Function("h")
    goals = {"measure": "|x - x*|^2", "lyapunov": "h*|x - x*|^2"}
    general = lyapcert.symbolic(dynamics, BOTH, **goals).lmi().decrease.matrix
    special = lyapcert.symbolic(dynamics, BOTH, {"h": "1/(k + 7)"}, **goals).lmi().decrease.matrix
    assert general.has(h(k + 1))
    names = sorted(special.free_symbols | special.atoms(sympy.Function), key=str)
    point = {name: Rational(3 + i, 11) for i, name in enumerate(names)}
    point |= {h(k + shift): 1 / (point[k] + shift + 7) for shift in range(-2, 3)}
    assert general.xreplace(point) == special.xreplace(point)


def test_a_function_replaces_a_value_of_the_catalogue_and_keeps_its_name():
    [a] = unknowns("a")
    lmi = lyapcert.symbolic("nesterov", params={"r": a}).lmi()
    assert lmi.decrease.matrix.has(a) and lmi.coefficients["f(x) - f*"] == sympy.Function("a_V")(t)


def test_the_worst_case_takes_a_known_function():
    model = lyapcert.symbolic("x' = -h*grad f(x)", STRONG, {"h": sympy.exp(t), "mu": 1}, lyapunov="|x - x*|^2")
    assert model.worst_case(at=1).solve("CLARABEL") == pytest.approx(2 * float(sympy.E), rel=1e-4)


@pytest.mark.parametrize(
    ("assume", "params", "words"),
    [
        (STRONG, {"beta": sympy.Function("beta")(symbols("s"))}, "function of t"),
        (STRONG, {"beta": sympy.exp(mu * t)}, "of the time alone"),
        (STRONG, {"beta": sympy.exp(sympy.I * t)}, "not a real function"),
        (STRONG, {"mu": sympy.Function("m")(t)}, "time|constant"),
        ("f: strongly_convex(mu_t)", None, "time|constant"),
    ],
)
def test_a_function_that_cannot_be_used_is_refused(assume, params, words):
    with pytest.raises(ProblemError, match=words):
        lyapcert.symbolic(OSCILLATOR, assume, params)


@pytest.mark.parametrize(
    ("dynamics", "params", "words"),
    [
        ("x[k+1] = x[k] - h[k]*(grad f(x[k]) + xi[k])", None, "sequences of numbers: h, xi. A noise needs"),
        (DESCENT, {"h": sympy.Function("h")(t)}, r"two kinds of time.*holds h\(t\)"),
    ],
)
def test_a_slip_in_an_iteration_is_named(dynamics, params, words):
    with pytest.raises(ProblemError, match=words):
        lyapcert.symbolic(dynamics, BOTH, params)
