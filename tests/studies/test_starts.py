"""Simulations from typed initial conditions, against closed forms."""

import math

import numpy as np
import pytest

import lyapcert
from lyapcert import ProblemError
from lyapcert.studies import functions

UNIT = functions.quadratic(1, 1, dim=1)
OSCILLATOR = "x'' + 2*x' + grad f(x) = 0"
MOMENTUM = "x[k+1] = x[k] + (x[k] - x[k-1])/2 - grad f(x[k])/4"


def run(dynamics, assume="f: convex", **choices):
    return lyapcert.simulate(dynamics, assume, bound=False, **{"function": UNIT, **choices})


@pytest.mark.parametrize(
    ("conditions", "choices", "position", "velocity"),
    [
        ("x'(0) = 0", {}, 1, 0),
        ("x'(0) = -grad f(x(0))/2", {}, 1, -1 / 2),
        ("x(0) = -4*x'(0)", {"initial": 2}, 2, -1 / 2),
        ("x(0) = x_0; x'(0) = 3*x_0", {}, 1, 3),
        ("x(0) = 5; x'(0) = x(0)", {}, 5, 5),
        ("x'(0) = 0", {"initial": {"x'": 7}}, 1, 7),
    ],
)
def test_a_flow_starts_as_typed_unless_the_user_says_otherwise(conditions, choices, position, velocity):
    found = run(f"{OSCILLATOR}; {conditions}", until=3, **choices)
    exact = (position + (position + velocity) * found.times) * np.exp(-found.times)
    assert found.states["x"][:, 0] == pytest.approx(exact, abs=1e-7)


@pytest.mark.parametrize(
    ("conditions", "begin", "older", "newer"),
    [
        ("x[-1] = x[0]", 0, 1, 1),
        ("x[-1] = 0", 0, 0, 1),
        ("x[1] = x[0] - grad f(x[0])/2", 1, 2, 1),
        ("x[0] = x[-1] = 3", 0, 3, 3),
    ],
)
def test_an_iteration_starts_as_typed(conditions, begin, older, newer):
    found = run(f"{MOMENTUM}; {conditions}", until=5)
    assert found.times[0] == begin
    assert found.states["x"][:2, 0] == pytest.approx([newer, newer + (newer - older) / 2 - newer / 4])


def test_a_typed_point_gives_the_dimension():
    found = run("x' = -grad f(x); x(0) = (1, -2, 1/2)", function="quadratic(1, 1)", until=1)
    assert found.states["x"][-1] == pytest.approx(np.array([1, -2, 0.5]) / math.e)
    with pytest.raises(ProblemError, match="dimension 2"):
        run("x' = -grad f(x); x(0) = (1, -2, 1/2)", function="quadratic", dim=2)


def test_an_anchor_stays_at_the_start():
    """Halpern's iteration on the map x -> 0 gives x[0]/(k + 1)."""
    halpern = "x[k+1] = x[0]/(k + 2) + (k + 1)/(k + 2)*(x[k] - A(x[k]))"
    found = run(halpern, "A: cocoercive(1/2)", initial={"x[k]": 6}, until=5)
    assert found.states["x"][:, 0] == pytest.approx(6 / np.arange(1, 7))


def test_a_start_is_put_into_its_set():
    dynamics = "x[k+1] = proj(C, x[k] - grad f(x[k])); y[k+1] = (y[k] + x[k])/2; y[0] = 9*x[0]; y[0] in C"
    found = run(dynamics, "f: convex; C: indicator", function={"f": UNIT, "C": "box"}, until=1)
    assert found.states["y"][0] == pytest.approx(9 * found.states["x"][0]) and abs(found.states["y"][0, 0]) <= 1 + 1e-8


@pytest.mark.parametrize(("conditions", "choices"), [("; x(3) = x_0", {}), ("", {"begin": 3})])
def test_a_run_that_begins_after_the_theorem_has_the_bound_from_there(conditions, choices):
    found = lyapcert.simulate("x' = -grad f(x)" + conditions, "f: strongly_convex(1)", function=UNIT, **choices)
    assert found.times[0] == 3 and found.bound == pytest.approx(np.exp(-2 * (found.times - 3)) / 2)
    assert found.failure is None


def test_with_two_stages_the_bound_is_in_the_greater_of_v_and_w():
    """On x^2/2 from rest at 1, the solution is 2 exp(-t) - exp(-2t)."""
    found = lyapcert.simulate("x'' + 3*x' + 2*grad f(x) = 0", "f: strongly_convex(1)", function=UNIT, until=8)
    V, W = found.lyapunov_functions["V"], found.lyapunov_functions["W"]
    assert found.measure == pytest.approx((2 * np.exp(-found.times) - np.exp(-2 * found.times)) ** 2 / 2, rel=1e-6)
    assert found.bound == pytest.approx([found.result.bound_at(t, max(V[0], W[0])) for t in found.times])
    assert found.failure is None and found.to_dict()["second"] == W.tolist()
