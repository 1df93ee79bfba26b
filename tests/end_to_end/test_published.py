"""The results of Moucer, Taylor and Bach's slides and of Maulen Soto's thesis, as corrected, and what limits them.

Unless a test says otherwise, |x(0) - x*| = 1 and the variance is 1.
"""

import json
import math
import subprocess
import sys
from fractions import Fraction
from pathlib import Path
from random import Random

import pytest
from pytest import approx

import lyapcert
from lyapcert import certify
from lyapcert.api import reproducing
from lyapcert.catalog import entries
from lyapcert.cli import main

FLOW = "x' = -grad f(x)"
OSCILLATOR = "x'' + b*x' + grad f(x) = 0"
NESTEROV = "x'' + r/t*x' + grad f(x) = 0"
GD = "x[k+1] = x[k] - a*grad f(x[k])"
SGD = "x[k+1] = x[k] - a*(grad f(x[k]) + e[k])"
AVERAGED_SGD = SGD + "; z[k+1] = z[k] + (x[k] - z[k])/(k + 1)"
SDE = "dx = -h*grad f(x)*dt + h*S*dB"
AVERAGED_SDE = SDE + "; dz = (x - z)/t*dt"
WEIGHTED_SDE = SDE + "; dz = (1 - alpha)*(x - z)/(t + 1)*dt"
SECOND_ORDER_SDE = "dx = v*dt; dv = -b*v*dt - h*grad f(x)*dt + h*S*dB"

GAP, MEAN_GAP, DISTANCE = "f(x) - f*", "f(z) - f*", "|x - x*|^2"
SMOOTH_CONVEX = "f: convex, smooth(1); S: noise(1)"
SECOND_MOMENT = "e: expected_smoothness(0, 1/2)"
"""E|grad f(x) + e|^2 <= 1."""


def bound_at(result, t, initial=None):
    assert result.start == 0
    return result.bound_at(t, initial or {DISTANCE: 1})


def order(result):
    """(p, whether with a logarithm) for a bound that tends to zero as t^-p; otherwise None."""
    if result.status != "certified" or result.noise_floor:
        return None
    assert result.decay == "polynomial"
    return Fraction(result.rate_exact), result.logarithm


def power(p, logarithm=False):
    return Fraction(p), logarithm


def decaying(alpha):
    return {"h": "(t + 1)^(-alpha)", "alpha": alpha}


# Flows


@pytest.mark.parametrize("measure", [GAP, DISTANCE])
def test_gradient_flow_has_rate_two_mu(measure):
    result = certify(FLOW, "f: strongly_convex(0.1)", measure=measure)
    assert (result.decay, result.rate_exact) == ("exponential", "1/5")
    assert bound_at(result, 10, {measure: 1}) == approx(math.exp(-2))


@pytest.mark.parametrize("t", [0.01, 10, 1e6])
def test_gradient_flow_on_a_convex_function_has_the_constant_one_half(t):
    bound = bound_at(certify(FLOW, "f: convex"), t)
    assert bound == approx(1 / (2 * t))
    assert bound >= 1 / (4 * t)


@pytest.mark.parametrize("t", [0, 0.5, 100])
def test_gradient_flow_under_lojasiewicz_is_exact_on_the_quartic(t):
    assert bound_at(certify(FLOW, "f: lojasiewicz(4, 3/4)"), t, {GAP: 1}) == approx((1 + 8 * t) ** -2)


def test_gradient_flow_arrives_when_it_does_on_a_power():
    """On |x|^(4/3) from 1, x^(2/3) = 1 - 8t/9."""
    result = certify(FLOW, "f: lojasiewicz(4/3, 1/4)")
    assert result.decay == "finite_time"
    assert result.time_to_accuracy(0, {GAP: 1}).time == approx(9 / 8)


@pytest.mark.parametrize(
    ("b", "psd", "rate", "constant"), [(2, False, "4/3", 9), (2, True, "1", 1), (1.5, False, "1", 2)]
)
def test_oscillator(b, psd, rate, constant):
    result = certify(OSCILLATOR, "f: strongly_convex(1)", {"b": b}, psd=psd)
    assert (result.decay, result.rate_exact) == ("exponential", rate)
    # V is then f - f* alone, so the bound at 0 is the constant in f - f* <= constant * V.
    assert bound_at(result, 0, {GAP: 1, "x - x*": 0, "x'": 0}) == approx(constant)


def test_the_oscillator_needs_its_constant():
    """On x^2/2 from rest at 1, x = (1 + t) exp(-t)."""
    bound = bound_at(certify(OSCILLATOR, "f: strongly_convex(1)", {"b": 2}), 2, {GAP: 0.5, "x - x*": 1, "x'": 0})
    assert bound / 9 < 4.5 * math.exp(-4) < bound


@pytest.mark.parametrize("t", [0.01, 10, 1e6])
def test_nesterov_flow_has_the_constant_two(t):
    assert bound_at(certify(NESTEROV, "f: convex", {"r": 3}), t) == approx(2 / t**2)


@pytest.mark.parametrize("r", [Fraction(n, 100) for n in Random(3).sample(range(10, 500), 12)], ids=str)
def test_vanishing_damping(r):
    assert order(certify(NESTEROV, "f: convex", {"r": r})) == power(min(2, 2 * r / 3))


# Gradient descent and SGD


@pytest.mark.parametrize(("a", "factor"), [("1/10", "81/100"), ("2/11", "81/121")])
def test_gradient_descent_contracts_by_the_square_of_the_printed_factor(a, factor):
    result = certify(GD, "f: strongly_convex(1), smooth(10)", {"a": a}, DISTANCE)
    assert (result.decay, 1 - Fraction(result.rate_exact)) == ("geometric", Fraction(factor))
    assert bound_at(result, 3) == approx(float(Fraction(factor) ** 3))


def test_gradient_descent_on_a_convex_function():
    assert 1 / 42 <= bound_at(certify(GD, "f: convex, smooth(1)", {"a": 1}), 10) <= (1 + 1e-12) / 20


def test_the_floor_of_sgd():
    problem = SGD, "f: strongly_convex(1); e: expected_smoothness(1, 1)", {"a": 0.1}, DISTANCE
    assert certify(*problem).noise_floor == approx(1 / 9)
    assert 1 / 19 <= certify(*problem, rate=0.1).noise_floor <= 0.2 + 1e-12
    on_the_quadratic = certify(SGD, "f: strongly_convex(1), smooth(1); e: noise(1)", {"a": 0.1}, DISTANCE)
    assert 1 / 19 <= on_the_quadratic.noise_floor == approx(1 / 19)


@pytest.mark.parametrize(
    ("noise", "rate", "floor"), [(SECOND_MOMENT, 0.1, 0.05), ("e: expected_smoothness(1, 1)", 0.08, 0.125)]
)
def test_sgd_under_lojasiewicz_at_the_printed_rate(noise, rate, floor):
    result = certify(SGD, f"f: lojasiewicz(1, 1/2), smooth(1); {noise}", {"a": 0.1}, rate=rate)
    assert result.status == "certified" and result.noise_floor <= floor * (1 + 1e-6)


# SDEs


def test_a_given_function_yields_its_bound_where_that_grows():
    result = certify(SDE, SMOOTH_CONVEX, {"h": 1}, lyapunov="t*(f(x) - f*) + |x - x*|^2/2")
    assert (result.status, result.rate) == ("bound_only", None)
    for t in (0.1, 1, 10, 1000):
        assert bound_at(result, t) <= (1 / (2 * t) + (t / 2 + 1) / 2) * (1 + 1e-9)


@pytest.mark.parametrize(("h", "integral", "rate"), [(1, "t", "1"), ("(t + 1)^(-3/4)", "4*((t + 1)^(1/4) - 1)", "1/4")])
def test_twice_the_integral_of_the_step_is_refused_with_a_point(h, integral, rate):
    problem = SDE, "f: convex, smooth(1); S: noise(0)", {"h": h}
    assert certify(*problem, lyapunov=f"{integral}*(f(x) - f*) + |x - x*|^2/2", rate=rate).status == "certified"
    result = certify(*problem, lyapunov=f"2*{integral}*(f(x) - f*) + |x - x*|^2/2", rate=rate)
    assert result.status != "certified"

    point = result.counterexample
    (e,), (g,), gap, t = point.vectors["x - x*"], point.vectors["grad f(x)"], point.values[GAP], point.time
    step, total = (1, t) if h == 1 else ((t + 1) ** -0.75, 4 * ((t + 1) ** 0.25 - 1))
    assert g * g / 2 <= gap <= g * e - g * g / 2, "some smooth convex function has these values"
    assert step * (2 * gap - 2 * total * g * g - g * e) > 0, "V increases there"


@pytest.mark.parametrize(
    ("alpha", "expected", "horizon_tuned", "truth"),
    [
        ("0.4", None, "0.1", "0.4"),
        ("0.6", power("0.2"), "0.3", "0.4"),
        ("2/3", power("1/3", logarithm=True), "1/3", "1/3"),
        ("0.8", power("0.2"), "0.2", "0.2"),
    ],
)
def test_last_iterate(alpha, expected, horizon_tuned, truth):
    found = order(certify(SDE, SMOOTH_CONVEX, decaying(alpha)))
    assert found == expected
    assert (found[0] if found else 0) <= Fraction(horizon_tuned) <= Fraction(truth)


@pytest.mark.parametrize("dynamics", [AVERAGED_SDE, WEIGHTED_SDE], ids=["uniform", "weighted"])
@pytest.mark.parametrize(("alpha", "expected"), [(0.25, power(0.25)), (0.5, power(0.5, True)), (0.75, power(0.25))])
def test_averages(dynamics, alpha, expected):
    assert order(certify(dynamics, "f: convex; S: noise(1)", decaying(alpha), MEAN_GAP)) == expected


@pytest.mark.parametrize(
    ("alpha", "mu", "expected"),
    [(0.5, 1, power(0.5)), (1, 0.25, power(0.5)), (1, 0.5, power(1, True)), (1, 1, power(1))],
)
def test_decaying_steps_on_a_strongly_convex_function(alpha, mu, expected):
    assert order(certify(SDE, f"f: strongly_convex({mu}); S: noise(1)", decaying(alpha), DISTANCE)) == expected


@pytest.mark.parametrize(
    ("b", "alpha", "expected"),
    [
        ("3/t", 1, None),
        ("3/t", 1.25, power(0.25)),
        ("3/t", 1.5, power(0.5, True)),
        ("3/t", 1.75, power(0.25)),
        (3, 0.5, None),
    ],
)
def test_second_order_sde(b, alpha, expected):
    assert order(certify(SECOND_ORDER_SDE, "f: convex; S: noise(1)", {"b": b, "h": f"t^(-{alpha})"})) == expected


def test_constant_damping_does_not_beat_the_true_exponent():
    found = order(certify(SECOND_ORDER_SDE, SMOOTH_CONVEX, {"b": 3, "h": "t^(-1/2)"}))
    assert found is None or found[0] <= Fraction(1, 2)


@pytest.mark.parametrize(
    ("assume", "measure", "rate", "floor", "attained"),
    [
        ("strongly_convex(1)", DISTANCE, "2", 1 / 2, 1 / 2),
        ("strongly_convex(1), smooth(4)", GAP, "2", 1, 1 / 3),
        ("convex, lojasiewicz(sqrt(2), 1/2)", "dist(x, argmin f)^2/2", "1", 1 / 2, 1 / 4),
    ],
)
def test_floors_of_the_sde(assume, measure, rate, floor, attained):
    result = certify(SDE, f"f: {assume}; S: noise(1)", {"h": 1}, measure)
    assert (result.decay, result.rate_exact) == ("exponential", rate)
    assert attained <= result.noise_floor <= floor


def test_the_time_average_with_a_constant_step():
    assert bound_at(certify(AVERAGED_SDE, "f: convex; S: noise(1)", {"h": 1}, MEAN_GAP), 10) == approx(0.55)


@pytest.mark.parametrize(
    ("assume", "measure", "stationary"),
    [
        ("lojasiewicz(4, 3/4), smooth(12)", GAP, 1 / 8),
        (
            "convex, lojasiewicz(4, 3/4)",
            "dist(x, argmin f)^2",
            math.gamma(3 / 4) / math.gamma(1 / 4) / math.sqrt(2),
        ),
    ],
)
def test_no_floor_is_below_the_stationary_mean_on_the_quartic(assume, measure, stationary):
    """The stationary density is exp(-2 x^4), nearly all of it on |x| <= 1, where x^4 is 12-smooth."""
    assert stationary <= certify(SDE, f"f: {assume}; S: noise(1)", {"h": 1}, measure).noise_floor < math.inf


# The complexity table

CLASSES = {
    "convex": "convex, smooth(1)",
    "strongly convex": "strongly_convex(1/2), smooth(1)",
    "q = 1/2": "lojasiewicz(1, 1/2), smooth(1)",
    "q = 3/4": "lojasiewicz(1, 3/4), smooth(1)",
}


def accuracy(method, kind, epsilon, noise_power=1):
    """The step of SGD, and the variance of the SDE, are epsilon^noise_power / 4."""
    f, small, averaged = f"f: {CLASSES[kind]}", f"({epsilon})^({noise_power})/4", kind == "convex"
    problems = {
        "flow": (FLOW, f),
        "GD": (GD, f, {"a": "1/2"}),
        "SGD": (AVERAGED_SGD if averaged else SGD, f"{f}; e: noise(1)", {"a": small}, MEAN_GAP if averaged else GAP),
        "SDE": (AVERAGED_SDE if averaged else SDE, f"{f}; S: noise({small})", {"h": 1}, MEAN_GAP if averaged else GAP),
    }
    data = {GAP: 0.5, MEAN_GAP: 0.5, "x - x*": 1, "z - z*": 1, "grad f(x)": 1}
    return certify(*problems[method]).time_to_accuracy(float(epsilon), data)


@pytest.mark.parametrize(
    ("method", "kind", "exponent", "logarithm", "noise_power"),
    [
        *((method, "convex", 1, False, 1) for method in ("flow", "GD", "SDE")),
        *((method, kind, 0, True, 1) for method in ("flow", "GD", "SDE") for kind in ("strongly convex", "q = 1/2")),
        *((method, "q = 3/4", 0.5, False, 1) for method in ("flow", "GD")),
        ("SDE", "q = 3/4", 0.5, True, 1.5),
        ("SGD", "convex", 2, False, 1),
        ("SGD", "strongly convex", 1, True, 1),
        ("SGD", "q = 1/2", 1, True, 1),
        ("SGD", "q = 3/4", 2, True, 1.5),
    ],
)
def test_complexity(method, kind, exponent, logarithm, noise_power):
    """A hundredth of epsilon multiplies the time by 100^exponent, and a logarithm by about 2 more."""
    coarse, fine = (accuracy(method, kind, Fraction(1, n), noise_power).time for n in (10**2, 10**4))
    growth = fine / coarse / 100**exponent
    assert growth == approx(2.1 if logarithm else 1, rel=0.2)


@pytest.mark.parametrize("a", [Fraction(1, 400), Fraction(1, 4000), Fraction(1, 40000)], ids=str)
@pytest.mark.parametrize("assume", ["convex", "convex, smooth(1)"])
def test_averaged_sgd_with_small_steps_takes_no_longer_than_printed(assume, a):
    """The printed bound is 1/(2a (1 - 2a) k) + a/(1 - 2a)."""
    result = certify(AVERAGED_SGD, f"f: {assume}; e: expected_smoothness(1, 1)", {"a": a}, MEAN_GAP)
    epsilon = 4 * a
    printed = 1 / (2 * a * (1 - 2 * a)) / (epsilon - a / (1 - 2 * a))
    assert result.start == 0
    assert result.time_to_accuracy(float(epsilon), {DISTANCE: 1, MEAN_GAP: 0.5}).time <= 1.001 * printed


@pytest.mark.parametrize("method", ["SGD", "SDE"])
def test_noise_of_order_epsilon_is_too_much_above_one_half(method):
    """The floor goes as the noise to the power 1/(2q), so the noise must fall by a further sqrt(epsilon)."""
    coarse, fine = (accuracy(method, "q = 3/4", Fraction(1, n)) for n in (10**2, 10**4))
    assert coarse.time is None and fine.time is None
    assert fine.noise_factor / coarse.noise_factor == approx(0.1, rel=0.01)


# lyapcert reproduce


def test_every_published_value_is_reproduced(capsys):
    status, found = main(["reproduce", "--json"]), json.loads(capsys.readouterr().out)
    short = [row for row in found["rows"] if row["outcome"] not in ("matches", "improves", "refused")]
    assert (short, status, found["passed"]) == ([], 0, True)
    assert {row["source"] for row in found["rows"]} == {"slides", "thesis", "extensions"}
    assert all(row["note"] for row in found["rows"] if row["verdict"])


def publish(monkeypatch, problem, **value):
    entry = {"statement": "a claim", "problem": problem, "values": [value], "note": "The reason."}
    monkeypatch.setattr(reproducing, "_published", lambda: {"sources": {"paper": "A paper"}, "paper": [entry]})


@pytest.mark.parametrize(
    ("name", "value", "outcome"),
    [
        ("polyak", {"quantity": "rate", "printed": "4/3"}, "matches"),
        ("polyak", {"quantity": "rate", "printed": "1"}, "improves"),
        ("polyak", {"quantity": "rate", "printed": "1.334"}, "falls short"),
        ("polyak", {"quantity": "rate", "printed": "1", "corrected": "2"}, "falls short"),
        ("polyak", {"quantity": "rate", "printed": "1", "limit": "1.333"}, "beats the limit"),
        ("polyak", {"quantity": "rate", "printed": "2", "refused": True}, "refused"),
        ("polyak", {"quantity": "rate", "printed": "4/3", "refused": True}, "beats the limit"),
        ("nesterov", {"quantity": "rate", "printed": "1"}, "falls short"),
        ("sde-constant-step", {"quantity": "floor", "printed": "1"}, "improves"),
        ("sde-constant-step", {"quantity": "floor", "printed": "0.499"}, "falls short"),
        ("sde-constant-step-average", {"quantity": "exponent", "printed": "1"}, "falls short"),
        ("sde-decaying-step", {"quantity": "exponent", "printed": "1/3"}, "falls short"),
        ("sde-decaying-step", {"quantity": "exponent", "printed": "1/3", "logarithm": True}, "matches"),
    ],
)
def test_the_outcome_decides_the_exit_status(monkeypatch, capsys, name, value, outcome):
    publish(monkeypatch, {"dynamics": name}, **value)
    assert main(["reproduce"]) == (outcome in ("falls short", "beats the limit"))
    assert f"  {outcome}\n" in capsys.readouterr().out


def test_a_loose_statement_is_shown_with_its_correction(monkeypatch):
    publish(monkeypatch, {"dynamics": "polyak"}, quantity="rate", printed="1", corrected="4/3", verdict="loose")
    found = lyapcert.reproduce()
    assert "a claim rate 1 loose [1] 4/3 4/3 matches [1] The reason." in " ".join(str(found).split())
    assert "| a claim | rate | 1 loose [1] | 4/3 |  | 4/3 | matches |" in found._repr_markdown_()


def test_sources_can_be_chosen(capsys):
    assert {row.source for row in lyapcert.reproduce("extensions").rows} == {"extensions"}
    assert main(["reproduce", "paper"]) == 2
    assert "Choose from slides, thesis, extensions" in capsys.readouterr().err


def test_no_search_sees_the_published_values():
    package = Path(lyapcert.__file__).parent
    readers = [path for path in package.rglob("*.py") if "published.toml" in path.read_text("utf-8")]
    assert readers == [package / "api" / "reproducing.py"]

    published = reproducing._published()
    problems = [entry["problem"] for source in published["sources"] for entry in published[source]]
    assert not any("rate" in problem for problem in problems)
    assert not {entry.name for entry in entries()} & set(published)

    script = (
        "import sys, lyapcert\n"
        "sys.addaudithook(lambda event, arguments: event == 'open' and print(arguments[0]))\n"
        "lyapcert.certify('polyak').to_dict(), lyapcert.certify('sde-decaying-step').to_dict()"
    )
    opened = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert "flows.toml" in opened and "published.toml" not in opened and "reproducing" not in opened
