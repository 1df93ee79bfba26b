"""Counterexamples, recomputed by hand from the numbers that they show."""

from itertools import permutations

import numpy as np
import pytest
from flint import fmpq

from lyapcert.language import read_problem
from lyapcert.model.system import system_of
from lyapcert.sdp.backends import backend
from lyapcert.tightness.counterexample.search import counterexample

FLOW, POLYAK = "x' = -grad f(x)", "x'' + 2*x' + grad f(x) = 0"
POLYAK_V = "f(x) - f* + 4/9*|x - x*|^2 + 4/3*<x - x*, x'> + 1/2*|x'|^2"
SDE, NOISY = "dx = -h*grad f(x)*dt + h*S*dB", "f: convex, smooth(1); S: noise(1)"


def refuted(dynamics, assume, lyapunov, rate=None, **more):
    system = system_of(read_problem(dynamics=dynamics, assume=assume, lyapunov=lyapunov, **more))
    return counterexample(system, backend("clarabel"), rate)


def on_the_line(found, *names):
    return (*(np.array(found.vectors[name]).item() for name in names), found.values["f(x) - f*"])


def test_twice_the_weight_fails_on_a_convex_function():
    found = refuted(FLOW, "f: convex", "2*t*(f(x) - f*) + 1/2*|x - x*|^2", fmpq(1))
    e, g, F = on_the_line(found, "x - x*", "grad f(x)")
    assert found.inequality == "decrease" and 0 <= F <= g * e
    assert found.sides["dV/dt"] == pytest.approx(2 * F - 2 * found.time * g * g - g * e) and found.sides["dV/dt"] > 0
    assert "dV/dt <= 0 at t = 1" in str(found)


@pytest.mark.parametrize("rate", [fmpq(7, 5), fmpq(13334, 10000)])
def test_polyaks_function_fails_above_its_rate(rate):
    found = refuted(POLYAK, "f: strongly_convex(1)", POLYAK_V, rate)
    e, v, g, F = on_the_line(found, "x - x*", "x'", "grad f(x)")
    V, a = F + 4 / 9 * e * e + 4 / 3 * e * v + v * v / 2, -2 * v - g
    assert e * e / 2 <= F <= g * e - e * e / 2 and found.time is None
    assert g * v + 8 / 9 * e * v + 4 / 3 * (v * v + e * a) + v * a > -float(rate) * V


def test_a_weight_that_grows_at_twice_the_step_fails_without_noise():
    V = "6*(t+1)^(1/3)*(f(x) - f*) + 1/2*|x - x*|^2"
    found = refuted(SDE, NOISY, V, fmpq(1, 3), params={"h": "(t+1)^(-2/3)"})
    e, g, F = on_the_line(found, "x - x*", "grad f(x)")
    assert g * g / 2 <= F <= g * e - g * g / 2 and found.vectors["S*dB"] == (0,)
    assert 2 * F - 6 * (found.time + 1) ** (1 / 3) * g * g - g * e > 0


def test_noise_can_be_too_large_for_the_rate():
    V, step = "2.5*(t+1)^0.4*(f(x) - f*) + 1/2*|x - x*|^2", {"h": "(t+1)^(-0.6)"}
    found = refuted(SDE, NOISY, V, fmpq(2, 5), params=step)
    assert found.inequality == "noise" and "t^(-0.8)" in str(found)
    assert refuted(SDE, NOISY, V, fmpq(1, 5), params=step) is None


def test_a_function_that_does_not_bound_the_measure():
    found = refuted(FLOW, "f: convex", "f(x) - f* - |x - x*|^2")
    e, F = on_the_line(found, "x - x*")
    assert found.inequality == "lower bound" and 0 < F < e * e


def test_an_indefinite_function_is_not_classical():
    found = refuted(POLYAK, "f: strongly_convex(1)", POLYAK_V, psd=True)
    e, v, F = on_the_line(found, "x - x*", "x'")
    assert found.inequality == "classical" and F >= 0 > F + 4 / 9 * e * e + 4 / 3 * e * v + v * v / 2


def test_an_operator_needs_the_plane():
    found = refuted("x[k+1] = x[k] - A(x[k])/4", "A: strongly_monotone(1), lipschitz(2)", "|x - x*|^2", fmpq(3, 10))
    e, image = (np.array(found.vectors[name]) for name in ("x[k] - x*", "A(x[k])"))
    assert len(e) == 2 and image @ e >= e @ e - 1e-12 and image @ image <= 4 * e @ e + 1e-12
    assert (e - image / 4) @ (e - image / 4) > 0.7 * e @ e


@pytest.mark.parametrize(
    ("dynamics", "assume", "lyapunov", "rate"),
    [
        (FLOW, "f: convex", "t*(f(x) - f*) + 1/2*|x - x*|^2", fmpq(1)),
        (FLOW, "f: convex, smooth(1)", "t^2*|grad f(x)|^2 + 2*t*(f(x) - f*) + |x - x*|^2", fmpq(1)),
        (POLYAK, "f: strongly_convex(1)", POLYAK_V, fmpq(4, 3)),
        ("x'' + 3/t*x' + grad f(x) = 0", "f: convex", "t^2*(f(x) - f*) + 2*|x - x* + t/2*x'|^2", fmpq(2)),
        ("x' = -grad f(x)/sqrt(t)", "f: strongly_convex(1)", "|x - x*|^2 + f(x) - f*", fmpq(4)),
    ],
)
def test_a_true_function_is_not_refuted(dynamics, assume, lyapunov, rate):
    assert refuted(dynamics, assume, lyapunov, rate) is None


AVERAGED = "x[k+1] = prox(f, x[k]); z[k+1] = z[k] + (x[k+1] - z[k])/(k + 1)"


@pytest.mark.parametrize("weight", ["2*k", "k^2", "(k + 1)*3/2"])
def test_values_at_points_without_a_gradient_are_those_of_a_convex_function(weight):
    """Each value must lie above the tangent at every other point."""
    found = refuted(AVERAGED, "f: convex", f"{weight}*(f(z) - f*) + |x - x*|^2/2", fmpq(1), measure="f(z) - f*")
    assert found.inequality == "decrease" and found.attained
    vectors = {name: np.array(vector) for name, vector in found.vectors.items()}
    x, later, z = vectors["x[k] - x*"], vectors["x[k+1] - x*"], vectors["z[k] - z*"]
    samples = [
        (0 * x, 0 * x, 0),
        (later, x - later, found.values["f(x[k+1]) - f*"]),
        (z, vectors["subgrad(f, z[k])"], found.values["f(z[k]) - f*"]),
        (z + (later - z) / (found.time + 1), vectors["subgrad(f, z[k+1])"], found.values["f(z[k+1]) - f*"]),
    ]
    assert all(fp >= fq + g @ (p - q) - 1e-9 for (p, _, fp), (q, g, fq) in permutations(samples, 2))


def test_the_right_function_of_an_average_is_not_refuted():
    assert refuted(AVERAGED, "f: convex", "k*(f(z) - f*) + |x - x*|^2/2", fmpq(1), measure="f(z) - f*") is None


@pytest.mark.parametrize(
    ("dynamics", "assume", "lyapunov", "attained"),
    [
        (FLOW, "f: strongly_convex(1), smooth(2)", "|x - x*|^2", True),
        (FLOW, "f: strongly_convex(1)", "|x - x*|^2", True),
        (FLOW, "f: strongly_convex(1), smooth(2)", "|grad f(x)|^2", False),
        (FLOW, "f: pl(1)", "f(x) - f*", False),
        ("x' = -A(x)", "A: strongly_monotone(1), lipschitz(2)", "|x - x*|^2", False),
    ],
)
def test_v_is_said_to_fail_only_where_the_facts_interpolate(dynamics, assume, lyapunov, attained):
    found = refuted(dynamics, assume, lyapunov, fmpq(3), measure=lyapunov)
    assert (
        found.attained
        == attained
        == ("The given V fails" in str(found))
        != ("No function of the class need" in str(found))
    )


def test_a_differentiable_function_is_not_given_the_values_of_a_kink():
    found = refuted(FLOW, "f: convex", "3*t*(f(x) - f*) + |x - x*|^2/10", fmpq(1))
    e, g, F = on_the_line(found, "x - x*", "grad f(x)")
    assert found.attained and 0 < F < g * e
