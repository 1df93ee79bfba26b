"""General statements as papers make them: claimed rates, and bounds whose constants are symbols."""

import copy
import json
import math
from functools import cache

import pytest
import sympy

import lyapcert
from lyapcert.certificate import summary
from lyapcert.errors import CertificateError, ProblemError
from lyapcert.exact.scalars import text
from lyapcert.studies.symbolic import lyapunov_expression, to_sympy

FLOW, OSCILLATOR = "x' = -grad f(x)", "x'' + b*x' + grad f(x) = 0"
NOISY, STEPPED = "dx = -grad f(x)*dt + S*dB", "dx = -h*grad f(x)*dt + h*S*dB"
BOTH, SMOOTH_NOISY = "f: strongly_convex(mu), smooth(L)", "f: convex, smooth(L); S: noise(s2)"
DESCENT, DISTANCE = "x[k+1] = x[k] - a*grad f(x[k])", "dist(x, argmin f)^2"
COMPOSITE = "f: strongly_convex(q^2), smooth(1); g: convex"

# Each has the arguments of certify, and points of its range at which every root is rational.
CASES = {
    "nesterov": (
        ("y[k] = x[k] + b*(x[k] - x[k-1]); x[k+1] = y[k] - grad f(y[k])/L", BOTH),
        {"params": {"b": "(sqrt(L) - sqrt(mu))/(sqrt(L) + sqrt(mu))"}, "for_all": "0 < mu < L", "rate": "sqrt(mu/L)"},
        ["mu=1 L=4", "mu=1/4 L=10000"],
    ),
    "composite": (
        ("y[k] = x[k] + (1 - q)/(1 + q)*(x[k] - x[k-1]); x[k+1] = prox(g, y[k] - grad f(y[k]))", COMPOSITE),
        {"measure": "f(x) + g(x) - f* - g*", "for_all": "0 < q < 1", "rate": "q"},
        ["q=1/3", "q=1/1000"],
    ),
    "high resolution": (
        ("x'' + 2*sqrt(mu)*x' + sqrt(s)*hess f(x)*x' + (1 + sqrt(mu*s))*grad f(x) = 0", BOTH),
        {"for_all": "0 < mu < L, 0 < s <= 1/L", "rate": "sqrt(mu)/4"},
        ["mu=1 L=9 s=1/9"],
    ),
    "claim in a value": (
        (DESCENT, BOTH),
        {"params": {"a": "1/L"}, "for_all": "0 < mu < L", "rate": "a*mu"},
        ["mu=1 L=7"],
    ),
    "claim with a max": (
        (DESCENT, BOTH),
        {"measure": "|x - x*|^2", "for_all": "0 < mu < L, 0 < a < 2/L", "rate": "1 - max(1 - a*mu, a*L - 1)^2"},
        ["mu=1 L=3 a=1/5", "mu=1 L=3 a=1/2", "mu=1 L=3 a=3/5"],
    ),
    "claimed exponent": (
        ("x'' + r/t*x' + grad f(x) = 0", "f: convex"),
        {"for_all": "0 < r <= 3", "rate": "r/2"},
        ["r=1/2", "r=3"],
    ),
    "hessian": (
        ("x'' + r/t*x' + b*hess f(x)*x' + grad f(x) = 0", "f: convex"),
        {"for_all": "r > 3, b > 0"},
        ["r=4 b=100", "r=31/10 b=1/9"],
    ),
    "constant step": (
        (NOISY, SMOOTH_NOISY),
        {"for_all": "L > 0, s2 > 0", "lyapunov": "t*(f(x) - f*) + |x - x*|^2/2"},
        ["L=3 s2=5"],
    ),
    "decaying step": (
        (STEPPED, SMOOTH_NOISY),
        {"params": {"h": "(t + 1)^(-a)"}, "for_all": "1/2 < a < 1, L > 0, s2 > 0"},
        ["a=3/5 L=2 s2=3", "a=2/3 L=2 s2=3", "a=2/3 L=1/50 s2=1", "a=4/5 L=2 s2=3"],
    ),
    "fixed exponent": (
        (STEPPED, SMOOTH_NOISY),
        {"params": {"h": "(t + 1)^(-3/4)"}, "for_all": "L > 0, s2 > 0"},
        ["L=20 s2=3"],
    ),
    "flat": ((FLOW, "f: lojasiewicz(mu, q)"), {"for_all": "mu > 0, 1/2 < q < 1"}, ["mu=2 q=3/5", "mu=1/3 q=9/10"]),
    "sharp": ((FLOW, "f: lojasiewicz(mu, q)"), {"for_all": "mu > 0, 0 < q < 1/2"}, ["mu=2 q=1/4"]),
    "average": (
        (
            "x[k+1] = x[k] - a*(grad f(x[k]) + e[k]); z[k+1] = z[k] + (x[k] - z[k])/(k + 1)",
            "f: convex; e: expected_smoothness(L, s2)",
        ),
        {"measure": "f(z) - f*", "for_all": "L > 0, s2 > 0, 0 < a < 1/(2*L)"},
        ["L=1 s2=1 a=1/10", "L=7 s2=2 a=1/15"],
    ),
    "sgd": (
        ("x[k+1] = x[k] - a*(grad f(x[k]) + e[k])", "f: strongly_convex(mu); e: expected_smoothness(L, s2)"),
        {"measure": "|x - x*|^2", "for_all": "0 < mu < L, s2 > 0, 0 < a < 1/(2*L)", "rate": "a*mu"},
        ["mu=1 L=3 s2=2 a=1/10"],
    ),
    "noisy distance": (
        (NOISY, "f: convex, lojasiewicz(l, 3/4); S: noise(s2)"),
        {"measure": DISTANCE, "for_all": "l > 0, s2 > 0"},
        ["l=3 s2=2"],
    ),
    "noisy value": (
        (NOISY, "f: smooth(L), lojasiewicz(l, 3/4); S: noise(s2)"),
        {"for_all": "l > 0, L > 0, s2 > 0"},
        ["l=8 L=27 s2=1/8"],
    ),
    "any tangent": (
        ("x[k+1] = x[k] - a*(grad f(x[k]) + e[k])", "f: smooth(L), lojasiewicz(l, 3/4); e: noise(s2)"),
        {"for_all": "l > 0, L > 0, s2 > 0, 0 < a < 1/L, 0 < c < 1", "rate": "c"},
        ["l=1 L=2 s2=3 a=1/4 c=1/10"],
    ),
}


@cache
def solved(name):
    arguments, options, _ = CASES[name]
    return lyapcert.certify(*arguments, **options)


def points(name):
    return [{key: sympy.Rational(x) for key, x in (pair.split("=") for pair in p.split())} for p in CASES[name][2]]


def at(formula, point):
    return sympy.sympify(formula, locals=point)


def only_theorem(name):
    [(_, theorem)] = solved(name).cases
    return theorem


@pytest.mark.parametrize(
    ("name", "rate"),
    [
        ("nesterov", "sqrt(mu/L)"),
        ("composite", "q"),
        ("high resolution", "sqrt(mu)/4"),
        ("claim in a value", "mu/L"),
        ("claim with a max", "1 - Max(1 - a*mu, a*L - 1)**2"),
        ("claimed exponent", "r/2"),
        ("hessian", "2"),
        ("decaying step", "Min(2*a - 1, 1 - a)"),
        ("fixed exponent", "1/4"),
        ("flat", "1/(2*q - 1)"),
        ("average", "1"),
        ("any tangent", "c"),
    ],
)
def test_the_rate_is_the_published_one(name, rate):
    assert [at(solved(name).rate_exact, point) for point in points(name)] == [at(rate, point) for point in points(name)]


@pytest.mark.parametrize("name", CASES)
def test_a_piece_at_a_point_is_a_plain_certificate(name):
    """SymPy puts the numbers in, so this does not rest on the arithmetic of formulas."""
    certificate = json.loads(json.dumps(solved(name).certificate))
    assert lyapcert.check(certificate).decay == solved(name).decay
    problem = {key: value for key, value in certificate["problem"].items() if key != "for_all"}
    for point in points(name):

        def filled(value, point=point):
            if isinstance(value, dict):
                return {key: filled(inner) for key, inner in value.items()}
            return str(at(value, point)).replace("**", "^")

        def holds(condition, point=point):
            return at(f"Eq({condition.replace(' = ', ', ')})" if " = " in condition else condition, point)

        piece = next(piece for piece in certificate["pieces"] if all(map(holds, piece["where"])))
        plain = {key: x if key in ("decay", "rule") else filled(x) for key, x in piece.items() if key != "where"}
        params = problem.get("params", {}) | {key: str(x) for key, x in point.items() if key != "c"}
        theorem = lyapcert.check({"format": certificate["format"], "problem": {**problem, "params": params}, **plain})
        assert theorem.claim.decay == solved(name).decay


def test_nesterovs_method_gets_the_textbooks_function():
    """f(x) - f* + mu/2 |z - x*|^2, where z = x + (sqrt(L/mu) - 1) (x - x[k-1])."""
    found = lyapunov_expression(only_theorem("nesterov")).subs({"mu": 4, "L": 100})
    assert sorted(found.as_coefficients_dict().values()) == [1, 2, 2 * 2 * 4, 2 * 4**2]


def test_a_start_moves_with_the_hessian_damping():
    assert text(only_theorem("hessian").claim.start) == "b"


def test_the_bounds_have_the_published_constants():
    L, s2, a, t = sympy.symbols("L s2 a t")
    slides = only_theorem("constant step")
    assert (solved("constant step").status, solved("constant step").rate_exact) == ("bound_only", None)
    assert sympy.expand(to_sympy(slides.claim.offset / slides.proof.weight) - (L * t / 2 + 1) * s2 / 2) == 0
    assert sympy.cancel(to_sympy(only_theorem("average").floor) - a * s2 / (1 - 2 * a * L)) == 0
    assert text(only_theorem("sgd").floor) == "2*a*s2/mu"
    assert "(f(x(0)) - f*)^(1 - 2 q)/(mu^2 (1 - 2 q))" in str(solved("sharp"))
    assert solved("decaying step").logarithm and not solved("fixed exponent").logarithm


def test_a_floor_under_lojasiewicz_is_that_of_the_best_tangent():
    """The floor y solves gain y^p = noise. For the distance, that gives (s2/m)^(1/2) with m = (l/4)^4/2."""
    assert text(only_theorem("noisy distance").floor) == "8*sqrt(2*s2)/l^2"
    for point in points("noisy value"):
        best = float(point["L"] * point["s2"] / (2 * point["l"] ** 2)) ** (2 / 3)
        assert best <= at(text(only_theorem("noisy value").floor), point) <= 1.001 * best


@pytest.mark.parametrize(
    ("dynamics", "assume", "region", "rate", "truth"),
    [
        (OSCILLATOR, "f: strongly_convex(1)", "1 < b < 2", "1", lambda b: 2 * b / 3),
        (OSCILLATOR, "f: strongly_convex(1)", "1.49 <= b <= 2", "1", lambda b: 2 * b / 3),
        ("x'' + b/t*x' + grad f(x) = 0", "f: convex", "b >= 2", "2", lambda b: 2 * b / 3),
    ],
)
def test_a_false_claim_is_shown_to_fail_at_a_point(dynamics, assume, region, rate, truth):
    result = lyapcert.certify(dynamics, assume, for_all=region, rate=rate)
    assert result.status == "undecided" and result.certificate is None and result.conjecture is None
    [note] = result.tried
    b = float(sympy.Rational(note.partition("at b = ")[2].split()[0]))
    ceiling = float(note.partition("rate than ")[2].split()[0].rstrip("."))
    assert truth(b) <= ceiling < float(rate) and math.isclose(ceiling, truth(b), rel_tol=1e-3)
    assert "The claim is false there" in note


@pytest.mark.parametrize(
    ("rate", "words"), [("mu - 1", "must be positive"), ("mu/t", "depend on t"), ("nu", "'nu' has no value")]
)
def test_a_claim_that_is_no_rate_is_refused(rate, words):
    with pytest.raises(ProblemError, match=words):
        lyapcert.certify(FLOW, "f: strongly_convex(mu)", for_all="mu > 0", rate=rate)


@pytest.mark.parametrize(
    ("name", "region", "changes", "words"),
    [
        ("nesterov", None, {"rate": "1.001*sqrt(mu/L)"}, "slower"),
        ("hessian", None, {"start": "0.999*b"}, "negative"),
        ("flat", None, {"rate": "1/(2*q - 1) + (1 - q)/10^9"}, "slower"),
        ("flat", None, {"power": "q + 1/2"}, "no such power"),
        ("flat", "0 < mu, 1/2 <= q, q < 1", {}, "vanishes"),
        ("sharp", "0 < mu, 0 < q, q <= 1/2", {}, "not the same all over"),
        ("fixed exponent", None, {"rate": "1/4 + 1/10^9"}, "slower|floor"),
        ("fixed exponent", None, {"offset": "-L*s2*(t + 1)^(-1/4)"}, "does not absorb"),
        ("noisy value", None, {"slope": "2*L^(1/3)*s2^(1/3)/l^(2/3)"}, "intercept is too small"),
    ],
)
def test_an_altered_certificate_is_refused(name, region, changes, words):
    certificate = copy.deepcopy(solved(name).certificate)
    certificate["problem"]["for_all"] = region or certificate["problem"]["for_all"]
    certificate["pieces"][0].update(changes)
    with pytest.raises(CertificateError, match=words):
        lyapcert.check({**certificate, "rate": summary(certificate["pieces"])})


def test_a_ranging_power_with_a_root_of_the_time_can_be_printed():
    result = lyapcert.certify("x' = -(t + 2)^(-1/2)*grad f(x)", "f: lojasiewicz(1, q)", for_all="1/2 < q < 1")
    assert "(2 q - 1) (2 sqrt(t + 2) - 2 sqrt(2))" in result.bound


def test_an_odd_root_does_not_make_its_base_positive():
    """With the real cube root the range holds a = -2, where the flow diverges."""
    with pytest.raises(ProblemError):
        lyapcert.certify("x' = -(1 + a)*grad f(x)", "f: strongly_convex(1)", for_all="a^(2/3) < 4")
