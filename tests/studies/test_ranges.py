"""Theorems for ranges, against closed forms and against certify at single points; and altered certificates."""

import copy
import json
import math
import pickle
import random
import subprocess
import sys
from functools import cache

import pytest
import sympy

import lyapcert
from lyapcert.certificate import summary
from lyapcert.checker.ranges import RangeTheorem
from lyapcert.errors import CertificateError, ProblemError
from lyapcert.exact.scalars import text
from lyapcert.language import read_problem
from lyapcert.report.result import Result
from lyapcert.sdp.backends import DEFAULT, backend
from lyapcert.studies.formulas import Conjecture, for_all

FLOW, OSCILLATOR = "x' = -grad f(x)", "x'' + b*x' + grad f(x) = 0"
DESCENT, NESTEROV = "x[k+1] = x[k] - a*grad f(x[k])", "x'' + (r/t)*x' + grad f(x) = 0"
STRONG, BOTH, DISTANCE = "f: strongly_convex(mu)", "f: strongly_convex(mu), smooth(L)", "|x - x*|^2"
MOMENTUM = "y[k] = x[k] + c*(x[k] - x[k-1]); x[k+1] = x[k] + b*(x[k] - x[k-1]) - a*grad f(y[k])"
TRIPLE = {"r": "1 - sqrt(mu/L)", "a": "(1 + r)/L", "b": "r^2/(2 - r)", "c": "b/(1 + r)"}
SPLITTING = "u[k] = prox(a*f, x[k]); w[k] = prox(a*g, 2*u[k] - x[k]); x[k+1] = x[k] + w[k] - u[k]"
SLOWING, SDE = "x' = -(t+1)^(-a)*grad f(x)", "dx = -(t+1)^(-a)*grad f(x)*dt + (t+1)^(-a)*S*dB"
NOISY, AVERAGE = "f: convex; S: noise(1)", {"measure": "f(z) - f*"}
STEP_RATE = "1 - Max(1 - a*mu, a*L - 1)**2"

# Each has the arguments of certify and the rate that the literature gives.
CASES = {
    "flow": (FLOW, STRONG, "mu > 0", {}, "2*mu"),
    "pl": (FLOW, "f: pl(mu)", "mu > 0", {}, "2*mu"),
    "polyak": (OSCILLATOR, STRONG, "mu > 0", {"params": {"b": "2*sqrt(mu)"}}, "4*sqrt(mu)/3"),
    "classical": (OSCILLATOR, STRONG, "mu > 0", {"params": {"b": "2*sqrt(mu)"}, "psd": True}, "sqrt(mu)"),
    "damping": (
        OSCILLATOR,
        STRONG,
        "b > 0, mu > 0",
        {},
        "Piecewise((2*b/3, 2*b**2 < 9*mu), (b - sqrt(b**2 - 4*mu), True))",
    ),
    "hessian": (
        "x'' + b*x' + c*hess f(x)*x' + grad f(x) = 0",
        STRONG,
        "mu > 0, b > 0, b*c > 1",
        {},
        "b + c*mu - sqrt((b + c*mu)**2 - 4*mu)",
    ),
    "nesterov": (NESTEROV, "f: convex", "r > 0", {}, "Min(2, 2*r/3)"),
    "descent": (DESCENT, BOTH, "0 < mu < L, 0 < a < 2/L", {"measure": DISTANCE}, STEP_RATE),
    "best step": (DESCENT, BOTH, "0 < mu <= L", {"params": {"a": "2/(L + mu)"}}, "4*mu*L/(L + mu)**2"),
    "convex descent": (DESCENT, "f: convex, smooth(L)", "L > 0, 0 < a <= 1/L", {}, "1"),
    "proximal point": ("x[k+1] = prox(a*f, x[k])", STRONG, "a > 0, mu > 0", {}, "1 - 1/(1 + a*mu)**2"),
    "proximal gradient": (
        "x[k+1] = prox(a*g, x[k] - a*grad f(x[k]))",
        BOTH + "; g: convex",
        "0 < mu < L, 0 < a < 2/L",
        {},
        STEP_RATE,
    ),
    "splitting": (
        SPLITTING,
        BOTH + "; g: convex",
        "0 < mu < L, a > 0",
        {},
        "1 - Max(1/(1 + a*mu), a*L/(1 + a*L))**2",
    ),
    "forward step": (
        "x[k+1] = x[k] - a*A(x[k])",
        "A: strongly_monotone(mu), lipschitz(L)",
        "0 < mu < L, 0 < a < 2*mu/L^2",
        {},
        "2*a*mu - a**2*L**2",
    ),
    "triple momentum": (
        MOMENTUM,
        BOTH,
        "0 < mu < L",
        {"params": TRIPLE, "memory": 1, "measure": "|x + r^2/(1 - r^2)*(x - x[k-1]) - x*|^2"},
        "1 - (1 - sqrt(mu/L))**2",
    ),
    "sde": (
        "dx = -h*grad f(x)*dt + h*S*dB",
        STRONG + "; S: noise(s2)",
        "mu > 0, h > 0, s2 > 0",
        {"measure": DISTANCE},
        "2*h*mu",
    ),
    "late": (NESTEROV, STRONG, "r > 0, mu > 0", {}, "2*r/3"),
    "late, mu = 2": (NESTEROV, "f: strongly_convex(2)", "r > 0", {}, "2*r/3"),
    "late, shifted": ("x'' + r/(t+1)*x' + grad f(x) = 0", STRONG, "r > 0, mu > 0", {}, "2*r/3"),
    "slowing": (SLOWING, "f: convex", "0 < a < 1", {}, "1 - a"),
    "bregman": ("x'' + (p+1)/t*x' + p^2*t^(p-2)*grad f(x) = 0", "f: convex", "p > 0", {}, "p"),
    "last iterate": (SDE, "f: convex, smooth(1); S: noise(1)", "1/2 < a < 1", {}, "Min(2*a - 1, 1 - a)"),
    "average": (SDE + "; dz = (x - z)/t*dt", NOISY, "0 < a < 1", AVERAGE, "Min(a, 1 - a)"),
    "weighted": (
        SDE + "; dz = (1 - a)*(x - z)/(t + 1)*dt",
        "f: convex; S: noise(s2)",
        "0 < a < 1, s2 > 0",
        AVERAGE,
        "Min(a, 1 - a)",
    ),
    "lojasiewicz": (FLOW, "f: lojasiewicz(mu, 3/4)", "mu > 0", {}, "2"),
}


@cache
def solved(name):
    dynamics, assume, region, more, _ = CASES[name]
    return for_all(read_problem(dynamics, assume, for_all=region, **more), backend(DEFAULT))


def at(formula, point):
    return sympy.sympify(formula, locals=point)


def points(name, count):
    """Random ones, by rejection."""
    theorem, draw, found = solved(name), random.Random(name), []
    conditions = theorem.certificate["problem"]["for_all"].split(", ")
    names = theorem.pieces[0][1].system.dynamics.symbols
    while len(found) < count:
        point = {key: sympy.Rational(round(100 * math.exp(draw.uniform(-2, 2))), 100) for key in names}
        if all(at(condition, point) for condition in conditions):
            found.append(point)
    return found


@pytest.mark.parametrize("name", CASES)
def test_the_formula_is_the_known_one(name):
    theorem = lyapcert.check(json.loads(json.dumps(solved(name).certificate)))
    assert isinstance(theorem, RangeTheorem)
    for point in points(name, 12):
        assert float(at(theorem.rate_text, point)) == pytest.approx(float(at(CASES[name][4], point)), rel=1e-12)


@pytest.mark.parametrize("name", ["damping", "hessian", "nesterov", "descent", "splitting", "forward step"])
def test_the_formula_is_what_certify_finds_at_a_point(name):
    dynamics, assume, _, more, _ = CASES[name]
    for point in points(name, 3):
        rate = lyapcert.certify(dynamics, assume, point, **more).rate
        assert rate == pytest.approx(float(at(solved(name).rate_text, point)), rel=1e-4)


WITH_EXPONENT = ["slowing", "bregman", "last iterate", "average", "weighted"]


@pytest.mark.parametrize(
    "name", ["damping", "hessian", "nesterov", "descent", "proximal gradient", "sde", "late", *WITH_EXPONENT]
)
def test_a_piece_at_a_point_is_a_plain_certificate(name):
    certificate = solved(name).certificate
    # A plain certificate starts at a rational time.
    squares = [{"r": sympy.Rational(r), "mu": sympy.Rational(mu)} for r in ("2", "7/2", "900") for mu in ("1/49", "9")]
    for point in squares if name == "late" else points(name, 4):
        piece = next(p for p in certificate["pieces"] if all(" = " not in c and at(c, point) for c in p["where"]))

        def filled(value, point=point):
            if isinstance(value, dict):
                return {key: filled(inner) for key, inner in value.items()}
            return str(at(value, point)).replace("**", "^")

        problem = {key: value for key, value in certificate["problem"].items() if key != "for_all"}
        plain = {key: filled(value) for key, value in piece.items() if key not in ("where", "decay")}
        plain |= {"format": certificate["format"], "problem": {**problem, "params": filled(dict(point))}}
        assert lyapcert.check({**plain, "decay": piece["decay"]}).claim.decay == solved(name).decay


def test_a_start_that_is_a_formula_is_stated_and_its_bound_holds():
    from scipy.integrate import solve_ivp

    result = lyapcert.certify(NESTEROV, STRONG, for_all="r > 3, mu > 0")
    [piece], shown = result.certificate["pieces"], " ".join(str(result).split())
    assert piece["start"] == "r/sqrt(mu)" and r"t \ge \frac{r}{\sqrt{\mu }}" in result.latex()
    for words in ("continuous at t = r/sqrt(mu)", "V(r/sqrt(mu))", "for t >= r/sqrt(mu)", "(sqrt(mu) t/r)^(-2 r/3)"):
        assert words in shown
    r, mu, start = 8, 0.25, 16
    point = {"r": r, "mu": mu, "t": start}
    first = sum(float(at(piece["lyapunov"][term], point)) * x for term, x in (("f(x) - f*", mu / 2), ("|x - x*|^2", 1)))
    run = solve_ivp(lambda t, y: [y[1], -r / t * y[1] - mu * y[0]], (start, 300), [1, 0], rtol=1e-10, atol=1e-13)
    ratios = float(at(piece["weight"], point)) * mu / 2 * run.y[0] ** 2 / (first * (run.t / start) ** (-2 * r / 3))
    assert 0.01 < ratios.max() <= 1


@pytest.mark.parametrize("name", WITH_EXPONENT)
def test_an_exponent_that_ranges_is_printed(name):
    dynamics, assume, region, more, _ = CASES[name]
    result = lyapcert.certify(dynamics, assume, for_all=region, **more)
    assert ("t^(-p)" if name == "bregman" else "(t + 1)^(a - 1)" if name != "average" else "(t + 1)^") in str(result)
    assert "Proof" in result.latex()
    assert result.logarithm == ("dx" in dynamics)


def test_the_floor_and_the_constant_are_the_sharp_ones():
    point = {name: sympy.Symbol(name) for name in ("b", "h", "mu", "s2")}
    [(_, theorem)] = solved("sde").pieces
    assert sympy.simplify(at(text(theorem.floor), point) - at("h*s2/(2*mu)", point)) == 0
    assert solved("polyak").certificate["pieces"][0]["weight"] == "1/9"


def test_a_supremum_on_a_boundary_is_conceded_and_said_so():
    notes = []
    theorem = for_all(read_problem(OSCILLATOR, STRONG, for_all="b > 0, mu > 0"), backend(DEFAULT), tried=notes)
    assert 1.99 < at(theorem.rate_text, {"b": sympy.Integer(3), "mu": sympy.Integer(2)}) < 2
    assert len(notes) == 1 and "supremum" in notes[0]


def test_an_unproved_formula_is_a_conjecture():
    problem = read_problem(MOMENTUM, BOTH, TRIPLE, DISTANCE, for_all="0 < mu < L")
    guess = pickle.loads(pickle.dumps(for_all(problem, backend(DEFAULT))))
    assert isinstance(guess, Conjecture) and "not proved" in str(guess)
    assert at(guess.rate_text, {"mu": sympy.Integer(1), "L": sympy.Integer(100)}) == sympy.Rational(19, 100)


def test_a_range_that_holds_a_divergent_step_has_no_theorem():
    result = lyapcert.certify(DESCENT, BOTH, for_all="0 < mu < L, 0 < a <= 2/L")
    assert result.status == "undecided" and "no rate was found at" in " ".join(result.tried)


@pytest.mark.parametrize(
    ("dynamics", "assume", "region", "words"),
    [
        (FLOW, STRONG, "mu > 1, mu < 1", "empty"),
        (FLOW, STRONG, "mu^2 < 0", "empty"),
        (FLOW, STRONG, "mu > -1", "negative"),
        (FLOW, STRONG, "0 < mu < t", "time"),
        (FLOW, BOTH, "mu > 0, L > 0", "empty"),
        (OSCILLATOR, STRONG, "mu > 0", "'b' has no value"),
        (FLOW, STRONG, "(mu + 1)^(1/3) > 1", "other than a square root"),
        (FLOW, STRONG, "mu*(t - mu)/(t - mu) > 0", "time"),
        ("x' = -t^(-p/2)*grad f(x)", "f: convex", "0 < p < 1", "exponent cannot range"),
        ("x' = -t^(-p*p)*grad f(x)", "f: convex", "0 < p < 1", "exponent cannot range"),
        ("x' = -t^p/(t + 1)^p*grad f(x)", "f: convex", "0 < p < 1", "exponent cannot range"),
        ("x[k+1] = x[k] - (k+1)^(-p)*grad f(x[k])", "f: convex, smooth(1)", "0 < p < 1", "exponent cannot range"),
    ],
)
def test_a_bad_range_is_refused(dynamics, assume, region, words):
    with pytest.raises(ProblemError, match=words):
        lyapcert.certify(dynamics, assume, for_all=region)


def test_an_interrupt_is_not_swallowed():
    def interrupt(_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        lyapcert.certify(FLOW, STRONG, for_all="mu > 0", progress=interrupt)


def altered(name, problem=None, piece=None, pieces=None):
    certificate = copy.deepcopy(solved(name).certificate)
    certificate["problem"].update(problem or {})
    certificate["pieces"][0].update(piece or {})
    certificate["pieces"] = (pieces or list)(certificate["pieces"])
    return {**certificate, "rate": summary(certificate["pieces"])}


def strict(pieces):
    return [{**piece, "where": [c.replace("<=", "<") for c in piece["where"]]} for piece in pieces]


def last(**changes):
    return {"pieces": lambda pieces: [*pieces[:-1], {**pieces[-1], **changes}]}


MORE = "2*mu + (mu - 1)^2/10^30"


@pytest.mark.parametrize(
    ("name", "changes", "words"),
    [
        ("flow", {"piece": {"rate": MORE}}, "slower than the rate"),
        ("flow", {"piece": {"rate": MORE, "contraction": MORE}}, "decrease"),
        ("flow", {"problem": {"for_all": "0 <= mu"}}, "sign"),
        ("flow", {"piece": {"weight": "(mu - 3)/(mu - 3)"}}, "denominator"),
        ("flow", {"piece": {"weight": "1 + 0*sqrt(mu - 1)"}}, "radicand"),
        ("flow", {"piece": {"weight": "(mu^2 - 2)^2/(1 + (mu^2 - 2)^2)"}}, "weight"),
        ("flow", {"problem": {"dynamics": "(mu - 3)*x' = -(mu - 3)*grad f(x)"}}, "denominator"),
        ("flow", {"piece": {"where": ["0 < (mu^2 - 2)^2"]}}, "cover"),
        ("flow", {"piece": {"where": ["0 < (mu - 1)/(mu - 1)"]}}, "make sense"),
        ("flow", {"piece": {"where": ["mu = mu"]}}, "mu"),
        ("flow", {"piece": {"where": ["0 < mu < 1"]}}, "one inequality"),
        ("flow", {"piece": {"extra": "1"}}, "extra"),
        ("flow", {"pieces": lambda _: []}, "pieces"),
        ("descent", {"pieces": lambda pieces: pieces[:1]}, "cover"),
        ("descent", {"pieces": strict}, "cover"),
        ("descent", {"piece": {"where": []}}, "piece 1"),
        ("descent", {"problem": {"for_all": "0 < mu <= L, 0 < a < 2/L"}}, "piece"),
        ("damping", {"pieces": lambda pieces: pieces[:2]}, "cover"),
        ("nesterov", {"pieces": strict}, "cover"),
        ("nesterov", {"piece": {"where": []}}, "piece 1"),
        ("nesterov", {"problem": {"assume": "f: smooth(1)"}}, "piece 1"),
        ("late", last(start="1000000"), "sum of squares"),
        ("late", last(start="r"), "sum of squares"),
        ("late", last(start="r/(10*sqrt(mu))"), "sum of squares"),
        ("late", last(start="-r/sqrt(mu)"), "denominator|start"),
        ("late", last(start="r/sqrt(mu) + t"), "start"),
        ("late", last(start="r/sqrt(mu) + t/(t*(r - 5)^2)"), "denominator"),
        ("late", last(start="r/sqrt(mu) + 0*sqrt(r - 5)"), "radicand"),
        ("late", last(start="(3^900*r + 5^900*mu + 7^900)^4/(r + 11^900*mu)"), "too large"),
        ("descent", {"piece": {"start": "L"}}, "start"),
        ("slowing", {"piece": {"weight": "10^20000*(t + 1)^(7*a) + (3^9000*a + t)^5 + 1"}}, "too large"),
        ("flow", {"piece": {"weight": "(t + 10^20000)^mu*t^98"}}, "too large"),
        ("slowing", {"piece": {"rate": "1 - a/2"}}, "slower|start"),
        ("slowing", {"piece": {"weight": "(t + 1)^(2 - 2*a)", "rate": "2 - 2*a"}}, "lower bound"),
        ("slowing", {"piece": {"weight": "(t + 1)^(1 - a) - (t + 1)^a"}}, "weight"),
        ("slowing", {"piece": {"weight": "(t + 2)^(1 - a)/2"}}, "exponent cannot range"),
        ("slowing", {"problem": {"for_all": "0 < a <= 1"}}, "sign"),
        ("slowing", {"problem": {"dynamics": "x' = -(t+1)^(-2*a)*grad f(x)"}}, "decrease"),
        ("bregman", {"piece": {"start": "1/2"}}, "at least 1"),
        ("last iterate", {"piece": {"offset": "0"}}, "absorb"),
        ("last iterate", {"piece": {"where": []}}, "piece 1"),
        ("last iterate", {"pieces": lambda pieces: pieces[:2]}, "cover"),
        (
            "last iterate",
            {"pieces": lambda pieces: [{**p, "rate": "1 - a"} for p in pieces[:2]] + pieces[2:]},
            "slowly",
        ),
    ],
)
def test_an_altered_certificate_is_refused(name, changes, words):
    assert lyapcert.check(altered(name)).rate_text == solved(name).rate_text
    with pytest.raises(CertificateError, match=words):
        lyapcert.check(altered(name, **changes))


def by_hand(dynamics, assume, region, measure="f(x) - f*", **piece):
    pieces = [{"where": [], "decay": "polynomial", "lower_bound": {}, "decrease": {}, **piece}]
    problem = {"dynamics": dynamics, "assume": assume, "for_all": region, "measure": measure}
    return {"format": "lyapcert/1", "kind": "range", "problem": problem, "rate": summary(pieces), "pieces": pieces}


@pytest.mark.parametrize(
    ("claim", "bound"),
    [
        ({"rate": "mu + 1/2", "start": "4"}, "2t^(-mu) V(4)/sqrt(t)"),
        ({"rate": "mu + 1/2", "start": "4", "logarithm": "1"}, "t^(-mu) log(t/4)/sqrt(t)"),
    ],
)
def test_a_bound_is_stated_where_a_formula_meets_a_root_of_time(claim, bound):
    proof = {"lyapunov": {"f(x) - f*": "t^mu"}, "weight": "t^mu", "contraction": "mu/t"}
    proof["decrease"] = {"strong convexity of f at x* from x": "2*mu*t^(mu - 1)"}
    certificate = by_hand("x' = -grad f(x)/t", STRONG, "mu > 1", **proof, **claim)
    assert bound in Result.of(lyapcert.check(certificate)).text()


def test_an_offset_with_a_root_of_time_is_stated_over_a_weight_that_is_a_formula():
    proof = {"lyapunov": {"f(x) - f*": "mu"}, "weight": "mu", "contraction": "2"}
    proof["decrease"] = {"strong convexity of f at x* from x": "2*mu"}
    claim = {"decay": None, "rate": "0", "start": "1", "offset": "sqrt(t)"}
    certificate = by_hand("x' = -grad f(x)/mu", STRONG, "mu > 0", **proof, **claim)
    assert "+ sqrt(t)/mu" in Result.of(lyapcert.check(certificate)).text()


def test_a_bound_that_cannot_be_stated_is_refused():
    proof = {"lyapunov": {"f(x) - f*": "1"}, "powers": {"Lojasiewicz of f at x": "t^b"}}
    claim = {"rate": "2*b + 2", "power": "3/2", "progress": "t^(b + 1)/(b + 1)"}
    problem = "x' = -t^b*grad f(x)", "f: lojasiewicz(1, 3/4)", "b > 0"
    assert "t^(b + 1)" in Result.of(lyapcert.check(by_hand(*problem, **proof, **claim, start="1"))).text()
    with pytest.raises(CertificateError, match="no value at the start"):
        lyapcert.check(by_hand(*problem, **proof, **claim, start="2"))


def test_a_logarithm_brings_no_ranging_exponent_into_an_iteration():
    problem = "x[k+1] = x[k] - grad f(x[k])/a", "f: strongly_convex(a), smooth(a)", "0 < a < 1", DISTANCE
    piece = {"rate": "a", "start": "1", "lyapunov": {"|x[k] - x*|^2": "1"}, "contraction": "1/k"}
    assert lyapcert.check(by_hand(*problem, **piece)).rate_text == "a"
    with pytest.raises(CertificateError, match="only in a flow"):
        lyapcert.check(by_hand(*problem, **piece, logarithm="1"))


def test_a_piece_cannot_take_in_the_curve_on_which_its_weight_vanishes():
    certificate = altered(
        "damping", pieces=lambda pieces: [{**p, "where": [p["where"][0].replace("<", "<=")]} for p in pieces[:2]]
    )
    with pytest.raises(CertificateError, match="weight|denominator"):
        lyapcert.check(certificate)


def test_the_stated_rate_is_tied_to_the_pieces():
    with pytest.raises(CertificateError, match="'rate'"):
        lyapcert.check({**solved("flow").certificate, "rate": "3*mu"})


def test_a_proof_at_one_point_is_no_proof_for_a_range():
    certificate = copy.deepcopy(lyapcert.certify(FLOW, STRONG, {"mu": 1}).certificate)
    certificate["problem"]["for_all"] = "0 < mu"
    with pytest.raises(CertificateError, match="range"):
        lyapcert.check(certificate)


def test_checking_a_range_loads_no_heavy_library(tmp_path):
    (path := tmp_path / "range.json").write_text(json.dumps(solved("damping").certificate))
    heavy = "{'numpy', 'scipy', 'sympy', 'clarabel'}"
    code = f"import sys, lyapcert; lyapcert.check(sys.argv[1]); print(sorted({heavy} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code, path], capture_output=True, text=True).stdout.strip() == "[]"


@pytest.mark.parametrize(
    ("dynamics", "rate"),
    [
        ("x' = -(h + 1/(t + 1))*grad f(x)", "2*h"),
        ("x' = -(1 + h/(t + 1))*grad f(x)", "2"),
        ("x'' + (h + 1/(t + 1))*x' + grad f(x) = 0", "2*h/3"),
    ],
)
def test_equations_that_tend_to_constant_ones_have_the_rate_of_their_limit(dynamics, rate):
    assert lyapcert.certify(dynamics, "f: strongly_convex(1)", for_all="0 < h < 1").rate_exact == rate


def test_a_noisy_flow_with_varying_damping_ends_in_a_result():
    dynamics = "dx = v*dt + h*S*dW; dv = (-(1 + 1/(t + 1))*v - h*grad f(x + v/2))*dt + S*dW"
    result = lyapcert.certify(dynamics, "f: strongly_convex(0.5), smooth(1); S: noise(1/4)", for_all="0 < h < 1")
    assert result.status == "certified" or "near h = " in result.tried[0]
