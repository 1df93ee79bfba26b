"""Łojasiewicz exponents and the distance to the minimisers, against closed forms and simulations on powers of |x|."""

import numpy as np
import pytest
from concrete import system_of
from flint import fmpq
from scipy.integrate import solve_ivp

import lyapcert
from lyapcert import CertificateError, check
from lyapcert.certificate import write_certificate
from lyapcert.exact.scalars import to_float
from lyapcert.report.bounds import bound_value, time_to_accuracy, written_bound
from lyapcert.sdp.backends import DEFAULT, backend
from lyapcert.search.lojasiewicz.strategy import LojasiewiczStrategy
from lyapcert.search.strategy import Task

FLOW, SDE = "x' = -grad f(x)", "dx = -h*grad f(x)*dt + h*S*dB"
GD, SGD = "x[k+1] = x[k] - a*grad f(x[k])", "x[k+1] = x[k] - a*(grad f(x[k]) + e[k])"
DISTANCE = "dist(x, argmin f)^2"
QUARTIC = "f: lojasiewicz(4, 3/4)"
HAIR = "1/10^30"


def proved(dynamics, assume, rate=None, **given):
    system = system_of(dynamics, assume, **given)
    argument = next(LojasiewiczStrategy(Task(system, backend(DEFAULT), rate)).propose(), None)
    return argument and check(write_certificate(system, *argument))


def test_the_quartic_attains_its_bound():
    theorem = lyapcert.certify(FLOW, assume=QUARTIC).theorem
    assert (theorem.claim.decay, theorem.claim.rate) == ("polynomial", 2)
    assert written_bound(theorem).text == "(V(0)^(-1/2) + 8t)^(-2)"
    assert [bound_value(theorem, 1, t) for t in (0, 1, 10)] == pytest.approx([1, 9**-2, 81**-2])


@pytest.mark.parametrize("r", [fmpq(4, 3), fmpq(3, 2), fmpq(3), fmpq(10001, 1000)])
@pytest.mark.parametrize("measure", ["f(x) - f*", DISTANCE])
def test_powers_of_x_attain_the_bounds(r, measure):
    """On |x|^r from x = 2, x^(2 - r) moves at the constant speed r (r - 2)."""
    theorem, r = proved(FLOW, f"f: lojasiewicz({r}, {1 - 1 / r})", measure=measure), float(r)
    assert theorem.claim.decay == ("finite_time" if r < 2 else "polynomial")
    for t in (0.1, 1, 5):
        x = max(0, 2 ** (2 - r) + r * (r - 2) * t) ** (1 / (2 - r))
        assert bound_value(theorem, 2**r, t) == pytest.approx(x**2 if measure == DISTANCE else x**r)


def test_arrival():
    theorem = lyapcert.certify(FLOW, assume="f: convex, lojasiewicz(1, 1/4)").theorem
    assert written_bound(theorem).arrival == "2 sqrt(V(0))"
    assert time_to_accuracy(theorem, 9, 0).time == pytest.approx(6)


def test_gradient_descent_gains_a_constant_each_step():
    """On x^4 with |x| <= 1, L = 12, and w = a (1 - a L/2) l^2."""
    theorem, x = proved(GD, QUARTIC + ", smooth(12)", params={"a": "1/12"}), 1.0
    assert written_bound(theorem).text == "(V(0)^(-1/2) + k/3)^(-2)"
    for k in range(1, 300):
        x -= x**3 / 3
        assert bound_value(theorem, 1, k) / 30 < x**4 <= bound_value(theorem, 1, k)
    assert proved(GD, QUARTIC + ", smooth(12)", params={"a": "1/6"}) is None


@pytest.mark.parametrize("dynamics", [FLOW, GD.replace("a*", "1/12*")])
def test_the_time_to_accuracy_grows_as_epsilon_to_the_one_minus_2q(dynamics):
    theorem = proved(dynamics, QUARTIC + ", smooth(12)")
    coarse, fine = (time_to_accuracy(theorem, 1, epsilon).time for epsilon in (1e-10, 1e-12))
    assert fine / coarse == pytest.approx(10, rel=1e-3)


def test_the_floor_of_the_value():
    """It is (L s2/(2 l^2))^(1/2q), at the rate 2 q l^2 floor^(2q - 1)."""
    theorem = lyapcert.certify(SDE, assume="f: lojasiewicz(1, 3/4), smooth(2); S: noise(1/8)", params={"h": 1}).theorem
    assert (theorem.floor, theorem.claim.rate) == (fmpq(1, 4), fmpq(3, 4))
    assert time_to_accuracy(theorem, 1, 1 / 16).noise_factor == pytest.approx(1 / 8)


def test_a_higher_rate_costs_a_higher_floor():
    theorem = proved(SDE, "f: lojasiewicz(1, 3/4), smooth(2); S: noise(1/8)", fmpq(3, 2), params={"h": 1})
    assert (theorem.claim.rate, theorem.floor) == (fmpq(3, 2), fmpq(5, 12))


def test_the_floor_of_the_distance_under_pl():
    """With l^2 = 2, half the squared distance has the floor 1/2; quadratics have 1/4."""
    given = {"assume": "f: convex, lojasiewicz(sqrt(2), 1/2); S: noise(1)", "params": {"h": 1}}
    theorem = lyapcert.certify(SDE, measure=f"{DISTANCE}/2", **given).theorem
    assert (theorem.claim.rate, theorem.floor) == (1, fmpq(1, 2))
    assert "no higher than" in " ".join(str(lyapcert.Result.of(theorem)).split())


def test_no_floor_beats_the_stationary_quartic():
    """The law is exp(-2 x^4), with E x^4 = 1/8."""
    x = np.linspace(-4, 4, 4001)
    law = np.exp(-2 * x**4) / np.exp(-2 * x**4).sum()
    theorem = proved(SDE, QUARTIC + ", convex; S: noise(1)", params={"h": 1}, measure=DISTANCE)
    assert law @ x**4 == pytest.approx(1 / 8)
    assert law @ x**2 < to_float(theorem.floor) == pytest.approx(0.5**0.5)


def test_pl_bounds_the_distance_but_not_the_way_to_a_given_minimiser():
    assert lyapcert.certify(FLOW, assume="f: pl(1)", measure=DISTANCE).theorem.claim.rate == 2
    assert lyapcert.certify(FLOW, assume="f: pl(1)", measure="|x - x*|^2").theorem is None


def test_the_distance_may_not_enter_with_a_minus_sign():
    """Here -dist^2 would seem to decrease, were the nearest minimiser to stay put."""
    proof = {"format": "lyapcert/1", "decay": None, "rate": "0", "lower_bound": {}, "lyapunov": {DISTANCE: "-1"}}
    proof["problem"] = {"dynamics": "x' = grad f(x)", "assume": "f: convex", "measure": f"-{DISTANCE}"}
    proof["decrease"] = {"convexity of f at proj(x) from x": "2", "convexity of f at x from proj(x)": "2"}
    with pytest.raises(CertificateError, match="slack"):
        check(proof)


@pytest.mark.parametrize(("alpha", "rate"), [("1/4", "1/6"), ("1/2", "1/3"), ("3/4", "1/2"), ("9/10", "1/5")])
def test_decaying_steps_with_noise(alpha, rate):
    """The rate is min(alpha/(2q), (1 - alpha)/(2q - 1))."""
    assume = "f: lojasiewicz(1, 3/4), smooth(1); {}: noise(1)"
    assert str(proved(SDE, assume.format("S"), params={"h": f"(t + 1)^(-{alpha})"}).claim.rate) == rate
    assert str(proved(SGD, assume.format("e"), params={"a": f"(k + 1)^(-{alpha})"}).claim.rate) == rate


@pytest.mark.parametrize("step", ["1/20", "(k + 1)^(-1/2)/12"])
def test_sgd_on_the_quartic_stays_below_its_bound(step):
    theorem = proved(SGD, QUARTIC + ", smooth(12); e: noise(1)", params={"a": step})
    rng, x = np.random.default_rng(0), np.full(2000, 0.9)
    for k in range(400):
        x -= (1 / 20 if step == "1/20" else (k + 1) ** -0.5 / 12) * (4 * x**3 + rng.choice([-1, 1], x.size))
        assert abs(x).max() <= 1
        assert np.mean(x**4) <= bound_value(theorem, 0.9**4, k + 1)


def test_momentum_on_the_quartic():
    theorem = proved("x'' + 4*x' + grad f(x) = 0", QUARTIC + ", smooth(12)")
    assert theorem.claim.rate == 2
    at_rest = {"f(x) - f*": 1, "|grad f(x)|^2": 16}
    first = sum(to_float(c) * at_rest.get(theorem.system.name(term), 0) for term, c in theorem.proof.lyapunov.items())
    times = [1, 10, 100, 1000]
    run = solve_ivp(lambda t, y: [y[1], -4 * y[1] - 4 * y[0] ** 3], (0, 1000), [1, 0], "LSODA", times, rtol=1e-8)
    assert all(x**4 <= bound_value(theorem, first, t) for t, x in zip(times, run.y[0], strict=True))


def test_the_proximal_point_method():
    assert proved("x[k+1] = prox(f, x[k])", "f: convex, lojasiewicz(1, 2/3)").claim.rate == 3


def test_nothing_is_offered_without_an_exponent_or_above_the_best_rate():
    assert proved(FLOW, "f: pl(1)") is None
    assert proved(FLOW, QUARTIC, fmpq(2001, 1000)) is None
    assert proved(FLOW, QUARTIC, fmpq(3, 2)).claim.rate == fmpq(3, 2)
    assert proved(SDE, "f: lojasiewicz(1, 1/4), smooth(1); S: noise(1)", params={"h": 1}) is None


NOISY = (SDE, "f: lojasiewicz(1, 3/4), smooth(2); S: noise(1/8)", {"params": {"h": 1}})


@pytest.mark.parametrize(
    ("problem", "changes", "words"),
    [
        ((FLOW, QUARTIC, {}), {"rate": f"2 + {HAIR}"}, "slower than the rate"),
        ((FLOW, QUARTIC, {}), {"progress": f"(16 + {HAIR})*t"}, "slower than the progress"),
        ((FLOW, QUARTIC, {}), {"progress": "t/(t + 1)"}, "infinity"),
        ((FLOW, QUARTIC, {}), {"power": "5/4", "rate": "4"}, "no such power"),
        ((FLOW, QUARTIC, {}), {"decay": "finite_time", "rate": "0"}, "polynomial"),
        ((FLOW, QUARTIC, {}), {"decay": "exponential"}, "polynomial"),
        ((FLOW, QUARTIC, {}), {"root": "1/2", "rate": "4"}, "lower bound"),
        ((FLOW, QUARTIC, {}), {"lyapunov": {"f(x) - f*": "2"}}, "no such power"),
        ((FLOW, QUARTIC, {}), {"powers": {"Lojasiewicz of f at x": f"16 + {HAIR}"}}, "sum of squares"),
        ((FLOW, QUARTIC, {}), {"noise": "1"}, "takes no"),
        ((FLOW, QUARTIC, {"measure": DISTANCE}), {"rate": f"1 + {HAIR}"}, "slower than the rate"),
        ((FLOW, QUARTIC, {"measure": DISTANCE}), {"weight": f"1 + {HAIR}"}, "lower bound"),
        ((FLOW, "f: lojasiewicz(1, 1/4)", {}), {"rate": "1"}, "0 in finite time"),
        (NOISY, {"rate": f"3/4 + {HAIR}"}, "slower than the rate"),
        (NOISY, {"intercept": f"1/16 - {HAIR}"}, "intercept"),
        (NOISY, {"intercept": "0"}, "intercept"),
        (NOISY, {"slope": "0", "intercept": "-1"}, "slope"),
        (NOISY, {"offset": f"1/4 - {HAIR}"}, "absorb"),
    ],
)
def test_alterations(problem, changes, words):
    dynamics, assume, given = problem
    with pytest.raises(CertificateError, match=words):
        check({**proved(dynamics, assume, **given).certificate, **changes})


def test_a_concave_power_has_no_tangent_below_it_and_no_jensen():
    noisy = proved(NOISY[0], NOISY[1], **NOISY[2]).certificate
    with pytest.raises(CertificateError, match="above 1"):
        check({**noisy, "problem": {**noisy["problem"], "assume": NOISY[1].replace("3/4", "1/4")}})
    quiet = proved(FLOW, "f: lojasiewicz(1, 1/4), smooth(2)").certificate
    problem = {"dynamics": "dx = -grad f(x)*dt + S*dB", "assume": "f: lojasiewicz(1, 1/4), smooth(2); S: noise(0)"}
    with pytest.raises(CertificateError, match="Jensen"):
        check({**quiet, "problem": problem})
