"""Slow functions against eigenvalues, and against simulations that know nothing of the model."""

import math
from dataclasses import replace

import numpy as np
import pytest
from scipy.integrate import solve_ivp

import lyapcert
from lyapcert.language import read_problem
from lyapcert.model.system import system_of
from lyapcert.studies.simulate.slow_solutions import confirmed, slow_solution
from lyapcert.tightness.slow_functions.functions import Linear
from lyapcert.tightness.slow_functions.search import slowest_solution

HEAVY_BALL = "x[k+1] = x[k] + b*(x[k] - x[k-1]) - a*grad f(x[k])"


def limit_of(dynamics, assume, decay=None, **more):
    return slow_solution(system_of(read_problem(dynamics=dynamics, assume=assume, **more)), decay)


def heavy_ball(found, a, b, steps):
    older, newer = found.start["x"]
    for _ in range(steps):
        older, newer = newer, newer + b * (newer - older) - a * found.functions["f"].gradient(newer)
        yield newer


def oscillate(found, damping, times):
    """The energy of x'' + damping(t) x' + grad f(x) = 0 at these times."""
    f = found.functions["f"]

    def field(t, state):
        return [state[1], -damping(t) * state[1] - f.gradient(state[:1])[0]]

    x, v = solve_ivp(field, times[[0, -1]], found.start["x"][:, 0], t_eval=times, rtol=1e-8, atol=1e-12).y
    return f.value(x[:, None]) + v**2 / 2


@pytest.mark.parametrize(("a", "b", "L"), [(3, 4, 5), (2, 6, 3), (4, 2, 2)])
def test_a_third_order_flow_has_the_rate_of_its_slowest_root(a, b, L):
    found = limit_of(f"x''' + {a}*x'' + {b}*x' + grad f(x) = 0", f"f: strongly_convex(1), smooth({L})")
    least = min(-2 * np.roots([1, a, b, c]).real.max() for c in np.linspace(1, L, 200))
    assert found.rate == pytest.approx(least, rel=1e-9) and found.kind == "exact"


def test_a_double_eigenvalue_keeps_its_digits():
    assert limit_of("x'' + 2*x' + grad f(x) = 0", "f: strongly_convex(1), smooth(1)").rate == pytest.approx(
        2, rel=1e-14
    )


def test_a_mode_that_the_measure_misses_does_not_count():
    found = limit_of("x' = -grad f(x); z' = (x - z)/100", "f: strongly_convex(1)", measure="|x - x*|^2")
    assert found.rate == pytest.approx(2)


def test_splitting_is_slowest_on_two_rotations():
    dynamics = "u[k] = resolvent(B, x[k]); w[k] = resolvent(A, 2*u[k] - x[k]); x[k+1] = x[k] + w[k] - u[k]"
    found = limit_of(dynamics, "A: monotone, lipschitz(1); B: strongly_monotone(1)")
    A, B, [x] = found.functions["A"], found.functions["B"], found.start["x"]
    assert found.rate == pytest.approx((5 - math.sqrt(5)) / 8, rel=1e-6)
    assert A.gradient(x) @ x >= 0 and A.gradient(x) @ A.gradient(x) <= x @ x and B.gradient(x) @ x >= x @ x
    later = x + A.prox(2 * B.prox(x, 1) - x, 1) - B.prox(x, 1)
    assert later @ later == pytest.approx((1 - found.rate) * x @ x)


def test_a_sum_may_be_slowest_with_a_steep_summand():
    dynamics = "u[k] = prox(f, x[k]); w[k] = prox(g, 2*u[k] - x[k]); x[k+1] = x[k] + w[k] - u[k]"
    found = limit_of(dynamics, "f: strongly_convex(1), smooth(10); g: convex")
    assert found.rate == pytest.approx(1 - (10 / 11) ** 2, rel=1e-6) and found.functions["g"].slope > 1e6


def test_a_sharp_well_slows_polyaks_oscillator():
    found = limit_of("x'' + 2*x' + grad f(x) = 0", "f: strongly_convex(1)")
    assert 4 / 3 < found.rate < 4 / 3 + 1e-4 and found.kind == "asymptotic"
    early, late = oscillate(found, lambda t: 2, np.array([0, 2.5, 5.5]))[1:]
    assert math.log(early / late) / 3 == pytest.approx(found.rate, rel=0.03)


def test_a_sharp_well_slows_vanishing_damping():
    found = limit_of("x'' + 2/t*x' + grad f(x) = 0", "f: convex", "polynomial")
    early, late = oscillate(found, lambda t: 2 / t, np.array([1, 8, 24]))[1:]
    assert found.rate == pytest.approx(4 / 3, rel=1e-4)
    assert math.log(early / late) / math.log(3) == pytest.approx(found.rate, rel=0.03)


@pytest.mark.parametrize(("a", "b", "L", "cycles"), [(1 / 9, 4 / 9, 25, True), (1 / 4, 1 / 4, 9, False)])
def test_heavy_ball_follows_its_cycle_or_spiral(a, b, L, cycles):
    params = {"a": "1/9", "b": "4/9"} if cycles else {"a": a, "b": b}
    found = limit_of(HEAVY_BALL, f"f: strongly_convex(1), smooth({L})", params=params)
    assert found.rate == 0 if cycles else 0.3068 < found.rate < 0.34
    squares = np.array([x @ x for x in heavy_ball(found, a, b, 25)])
    assert squares[1:] / squares[:-1] == pytest.approx(1 - found.rate, rel=1e-6)

    f, draw = found.functions["f"], np.random.default_rng(0)
    x, y = draw.normal(size=(2, 300, 2)) * 10 ** draw.uniform(-1, 1, (300, 1))
    y[:100] = x[:100] + y[:100] / 100
    dx, dg = x - y, f.gradient(x) - f.gradient(y)
    gap = f.value(x) - f.value(y) - (f.gradient(y) * dx).sum(1) - (dx**2).sum(1) / 2
    assert (gap >= ((dg - dx) ** 2).sum(1) / (2 * (L - 1)) - 1e-9 * f.value(x)).all()
    assert f.value(np.zeros(2)) == 0


@pytest.mark.parametrize(
    ("dynamics", "assume", "measure", "exponent"),
    [
        ("x' = -grad f(x)", "f: convex", None, 1),
        ("x' = -grad f(x)", "f: convex, smooth(1)", "|grad f(x)|^2", 2),
        ("x' = -grad f(x)", "f: convex", "|x - x*|^2", 0),
        ("x' = -grad f(x)", "f: lojasiewicz(4, 3/4)", None, 2),
        ("x' = -grad f(x)/(t + 1)", "f: strongly_convex(1/4)", None, 0.5),
        ("x'' + 5/t*x' + t^2*grad f(x) = 0", "f: convex", None, 4),
        ("x'' + 6/t*x' + grad f(x) = 0", "f: strongly_convex(1)", None, 4),
        ("x'' + 6/t*x' + grad f(x) = 0", "f: strongly_convex(1), smooth(2)", None, 6),
        ("y[k] = x[k] + (k-1)/(k+2)*(x[k] - x[k-1]); x[k+1] = y[k] - grad f(y[k])", "f: convex, smooth(1)", None, 2),
        ("dx = (t+1)^(-1/4)*(-grad f(x)*dt + S*dB)", "f: convex, smooth(1); S: noise(1)", None, 0.25),
        ("dx = (t+1)^(-0.6)*(-grad f(x)*dt + S*dB)", "f: strongly_convex(1); S: noise(1)", "|x - x*|^2", 0.6),
    ],
)
def test_polynomial_limits_are_the_known_worst_cases(dynamics, assume, measure, exponent):
    assert exponent <= limit_of(dynamics, assume, "polynomial", measure=measure).rate <= exponent * (1 + 1e-4)


def test_a_flat_quadratic_is_slow_at_its_horizon():
    found = limit_of("x'' + 3/t*x' + grad f(x) = 0", "f: convex", "polynomial")
    [_, energy] = oscillate(found, lambda t: 3 / t, np.array([1e-3, found.horizon]))
    assert 0.5 < energy * found.horizon**2 <= 2


def test_a_power_meets_the_lojasiewicz_inequality():
    found = limit_of("x' = -grad f(x)", "f: lojasiewicz(4, 3/4), smooth(1)", "polynomial")
    f, x = found.functions["f"], np.linspace(-1, 1, 41)[:, None] * found.start["x"]
    assert abs(f.gradient(x)[:, 0]) == pytest.approx(4 * f.value(x) ** 0.75)
    assert abs(np.diff(f.gradient(30 * x), axis=0) / np.diff(30 * x, axis=0)).max() <= 1


def test_a_flow_follows_its_spiral():
    found = limit_of("x'' + 2*x' + grad f(x) = 0", "f: strongly_convex(1), smooth(10)")
    f = found.functions["f"]

    def field(t, state):
        return np.append(state[2:], -2 * state[2:] - f.gradient(state[:2]))

    x = solve_ivp(field, (0, 3), found.start["x"].ravel(), rtol=1e-5, atol=1e-8).y[:2, -1]
    assert math.log(f.value(found.start["x"][0]) / f.value(x)) / 3 == pytest.approx(found.rate, rel=0.01)
    assert 1.4325 < found.rate < 1.45  # the lower end is proved


def test_a_slow_rotation_keeps_a_cocoercive_step_at_one_over_k():
    found = limit_of("x[k+1] = x[k] - A(x[k])", "A: cocoercive(1)", "polynomial", measure="|A(x)|^2")
    A, [x] = found.functions["A"], found.start["x"]
    assert found.rate == 1 and A.gradient(x) @ x >= A.gradient(x) @ A.gradient(x)
    for _ in range(int(found.horizon)):
        x = x - A.gradient(x)
    assert A.gradient(x) @ A.gradient(x) * found.horizon > 0.1


def test_a_step_that_fades_like_the_damping_is_no_plain_integral():
    found = limit_of("x'' + x'/sqrt(t) + grad f(x)/(10*t) = 0", "f: strongly_convex(1), smooth(2)", "stretched")
    assert found is None or found.rate >= 2 * (1 - math.sqrt(0.6))


def test_a_class_of_the_users_own_has_its_slow_members():
    sector = ["<A(x) - A(y), x - y> >= m*|x - y|^2", "|A(x) - A(y)|^2 <= 4*|x - y|^2"]
    steep = ["f(x) >= f(y) + <grad f(y), x - y> + m/3*|x - y|^2"]
    own = lyapcert.define_class("own", sector, parameters=["m"], of="operator")
    assert lyapcert.certify("x[k+1] = x[k] - A(x[k])/4", assume="A: own(1)", classes=own).limit == pytest.approx(1 / 4)
    own = lyapcert.define_class("own", steep, parameters=["m"])
    assert lyapcert.certify("x' = -grad f(x)", assume="f: own(3)", classes=own).limit == pytest.approx(4)
    assert lyapcert.certify("x'' + x' + grad f(x) = 0", assume="f: own(3)", classes=own).tight


def test_a_slow_solution_starts_after_the_steps_that_land_on_the_minimiser():
    """On x^2/2 the first step, of length 1, ends at 0."""
    result = lyapcert.certify("x[k+1] = x[k] - grad f(x[k])/(k + 1)", "f: strongly_convex(1), smooth(2)")
    found = result.slow_function
    assert found.rate == pytest.approx(2) and str(found).endswith("f(x) = |x|^2/2, from x[1] = 1.")


def test_a_summand_is_never_so_concave_that_it_has_no_proximal_point():
    found = limit_of("x[k+1] = prox(g, x[k] - grad f(x[k]))", "f: strongly_convex(3), smooth(4); g: weakly_convex(2)")
    assert found.rate == 0 and found.functions["g"].slope > -1


def test_a_function_that_is_used_through_prox_and_measured_elsewhere_has_its_slow_quadratic():
    """The roots of (3/2) z^2 = (13/10) z - 3/10 have the squared modulus 1/5."""
    found = limit_of("x[k+1] = prox(f/2, x[k] + 0.3*(x[k] - x[k-1]))", "f: strongly_convex(1)")
    assert found.rate == pytest.approx(4 / 5) and found.kind == "exact"


def test_a_power_has_its_proximal_map():
    f = limit_of("x[k+1] = prox(2*f, x[k])", "f: lojasiewicz(1, 3/4)", "polynomial").functions["f"]
    x = np.array([[-300.0], [0.0], [1e-3], [2.0]])
    assert f.prox(x, 2) + 2 * f.gradient(f.prox(x, 2)) == pytest.approx(x, rel=1e-12)


def test_a_candidate_that_does_not_show_its_rate_is_dropped():
    found = limit_of("x[k+1] = x[k] - grad f(x[k])/4", "f: strongly_convex(1), smooth(2)")
    assert confirmed(found).rate == found.rate == pytest.approx(7 / 16)
    for changes in (
        {"rate": 0.43},
        {"rate": 0.44},
        {"rate": 0.1, "kind": "asymptotic"},
        {"functions": {"f": Linear(4)}},
    ):
        assert confirmed(replace(found, **changes)) is None
    assert confirmed(replace(found, rate=1 - (7 / 8) ** 2, functions={"f": Linear(0.5)})) is None  # outside the class
    flow = limit_of("x'' + 3*x' + grad f(x) = 0", "f: strongly_convex(1), smooth(2)")
    assert confirmed(flow) and not confirmed(replace(flow, rate=flow.rate * 0.999))
    assert not confirmed(replace(flow, start={"x": np.array([[1.0], [0.0]])}))


def test_a_rate_below_the_proved_one_is_an_error_and_no_limit():
    result = lyapcert.certify("x' = -grad f(x)", "f: strongly_convex(1)")
    with pytest.warns(RuntimeWarning, match="contradicts"):
        found = slowest_solution(result.system, lambda slow: replace(slow, rate=1.999), result.decay, result.theorem)
    assert found is None


def test_noise_that_cancels_between_two_points_is_not_said_to_build_up():
    """On a slow function S is a constant matrix, so x - y forgets its start and sees no noise."""
    pair = "dx = h*(-grad f(x)*dt + S(x)*dB); dy = h*(-grad f(y)*dt + S(y)*d{})"
    more = {"params": {"h": "(t+1)^(-1/2)"}, "measure": "|x - y|^2"}
    assume = "f: strongly_convex(1); S: noise(1)"
    assert limit_of(pair.format("B"), assume, "polynomial", **more) is None
    independent = limit_of(pair.format("W"), assume, "polynomial", **more)
    assert independent.noisy and independent.rate == pytest.approx(0.5)


def test_a_slow_solution_says_when_it_cannot_start_as_typed():
    """The spiral of the heavy ball needs a momentum, and the flat quadratic starts at rest."""
    step, params = HEAVY_BALL + "; x[-1] = x[0]", {"a": "1/4", "b": "1/4"}
    spiral = str(limit_of(step, "f: strongly_convex(1), smooth(9)", params=params))
    assert "from x[-1] = " in spiral and "not the typed start" in spiral
    flat = str(limit_of(step, "f: convex, smooth(1)", "polynomial", params=params))
    assert "from x[-1] = 1, x[0] = 1." in flat and "typed" not in flat
    later = limit_of("x'' + 3/t*x' + grad f(x) = 0; x(2) = (1, 2, 3); x'(2) = 0", "f: convex, smooth(1)", "polynomial")
    assert later.rate == 2 and later.begin == 2 and not later.is_as_typed
