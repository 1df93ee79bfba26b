"""Finished time-varying theorems: the textbook's V and constant, a bound from the start, and the second stage."""

import re
from fractions import Fraction

import numpy as np
import pytest
from scipy.integrate import solve_ivp

import lyapcert

CONVEX, DISTANCE = "f: convex", "|x[0] - x*|^2"
MOMENTUM = "y[k] = x[k] + m*(x[k] - x[k-1]); x[-1] = x[0]; "
FAST_GRADIENT, FISTA = (
    MOMENTUM + "x[k+1] = y[k] - grad f(y[k])/L",
    MOMENTUM + "x[k+1] = prox(g/L, y[k] - grad f(y[k])/L)",
)
NESTEROV = "x'' + 3/t*x' + grad f(x) = 0"


def digits(result):
    return max(map(len, re.findall(r"\d+", result.lyapunov.replace(".", ""))))


@pytest.mark.parametrize(("dynamics", "more"), [(FAST_GRADIENT, ""), (FISTA, "; g: convex")])
@pytest.mark.parametrize(("momentum", "lag", "L"), [("(k - 1)/(k + 2)", 1, 1), ("k/(k + 3)", 2, 8)])
def test_accelerated_methods_have_the_textbook_bound_and_v(dynamics, more, momentum, lag, L):
    """V = t^2 gap + L |z - x*|^2/2 with t = (k + lag)/2 does not increase, and V(1) is at most L |x[0] - x*|^2/2.

    With the lag 2, V(1) holds more of the gap, which adds less than half.
    """
    result = lyapcert.certify(dynamics, "f: convex, smooth(L)" + more, {"m": momentum, "L": L})
    assert result.relative_to == DISTANCE and digits(result) <= 2
    assert result.lyapunov.count("^2") == 2 + bool(more)
    for k in (1, 10, 1000):
        assert result.value_at(k) <= (1 + lag) * L / (k + lag) ** 2 * (1 + 1e-12)


def test_halpern_s_iteration_has_its_worst_case():
    dynamics = "x[k+1] = x[0]/(k + 2) + (k + 1)/(k + 2)*(x[k] - A(x[k])/3)"
    result = lyapcert.certify(dynamics, "A: cocoercive(1/6)", measure="|A(x)|^2")
    assert [result.value_at(k) for k in (0, 10)] == pytest.approx([36, 36 / 121])


@pytest.mark.parametrize(("damping", "beta"), [(4, 1), (5, 2)])
def test_hessian_damping_has_a_short_v_in_the_first_order_velocity(damping, beta):
    result = lyapcert.certify(f"x'' + {damping}/t*x' + {beta}*hess f(x)*x' + grad f(x) = 0", CONVEX)
    assert (result.rate, digits(result) <= 2) == (2, True)
    assert result.start <= beta * (damping - 2) / (damping - 3)


def test_a_v_that_has_no_simple_optimum_is_rounded_to_short_numbers():
    dynamics = "x[k+1] = x[k] + 0.3*(x[k] - x[k-1]) - 0.5*grad f(x[k]); x[-1] = x[0]"
    assert digits(lyapcert.certify(dynamics, "f: convex, smooth(1)")) <= 3


@pytest.mark.parametrize(("assume", "decay"), [("convex", "polynomial"), ("strongly_convex(1/2)", "geometric")])
def test_the_value_under_projection_is_bounded_from_the_first_step(assume, decay):
    """On (x + 1)^2/4 over x >= 0 from x = 2, the iterates are 1/2 and then 0."""
    dynamics = "x[k+1] = proj(C, x[k] - grad f(x[k]))"
    result = lyapcert.certify(dynamics, f"f: {assume}, smooth(1); C: indicator", measure="f(x) - f*")
    assert (result.decay, result.start) == (decay, 1)
    assert result.value_at(1, 4) >= 1.5**2 / 4 - 1 / 4
    assert decay == "geometric" or result.value_at(10) == pytest.approx(1 / 20)


def test_contraction_beyond_the_noise_s_exponent_spares_the_logarithm():
    dynamics = "dx = -grad f(x)*dt/(t + 1) + S*dB/(t + 1)"
    result = lyapcert.certify(dynamics, "f: pl(1), smooth(4); S: noise(1)")
    assert (result.rate, result.logarithm) == (1, False)


def test_ill_conditioned_sgd_starts_at_once():
    result = lyapcert.certify("sgd-decaying-step", params={"L": 10**6})
    assert (result.rate, result.start, result.logarithm) == (1, 0, False)


@pytest.mark.parametrize("mu", ["1e-6", "1e-2"])
def test_strong_convexity_never_loses_the_convex_bound(mu):
    params = {"m": "(k - 1)/(k + 2)", "L": 1}
    result = lyapcert.certify(FAST_GRADIENT, f"f: strongly_convex({mu}), smooth(1)", params, relative_to=DISTANCE)
    assert result.value_at(10) <= 2 / 121 * (1 + 1e-12)


def test_a_tiny_geometric_rate_comes_with_the_convex_bound():
    result = lyapcert.certify("x[k+1] = x[k] - grad f(x[k])", "f: strongly_convex(1e-4), smooth(1)")
    assert result.decay == "geometric" and result.value_at(10) <= 1 / 20 * (1 + 1e-12)


def test_a_flow_that_oscillates_only_late_has_the_convex_bound_until_then():
    result = lyapcert.certify("x'' + 6/t*x' + grad f(x) = 0", "f: strongly_convex(1e-4)")
    assert result.rate == 4 and result.start > 100
    assert result.value_at(10) <= 5 / 100 * (1 + 1e-12)


def test_a_stretched_rate_that_starts_late_has_a_lower_one_from_the_start():
    result = lyapcert.certify("x[k+1] = x[k] - grad f(x[k])/(2*(k + 1)^(1/4))", "f: strongly_convex(1/5), smooth(1)")
    [slower] = result.theorem.also
    assert result.start > 10**6 and (slower.claim.decay, slower.claim.start <= 1) == ("stretched", True)
    assert float(slower.claim.rate) >= result.rate / 3


def test_where_the_best_rate_has_no_proof_the_weaker_class_gives_one():
    """Steps of k^-0.9/100 contract faster than k^-0.9 decays only after 1e19 of them."""
    dynamics = "x[k+1] = x[k] - (grad f(x[k]) + e[k])/(100*(k + 1)^0.9)"
    claim = lyapcert.certify(dynamics, "f: strongly_convex(1), smooth(100); e: noise(1)").first_theorem.claim
    assert 1 / 10 <= float(claim.rate) * (1 + 1e-12) <= 9 / 10


def test_two_stages_attain_the_exponent_of_nesterov_s_velocity():
    result = lyapcert.certify(NESTEROV, CONVEX, measure="|x'|^2")
    assert (result.rate, result.theorem.claim.rule) == (2, "second_stage")
    for power in (2, 4):
        run = solve_ivp(lambda t, y, p=power: [y[1], -3 / t * y[1] - y[0] ** (p - 1)], (1e-6, 60), [1, 0], rtol=1e-9)
        assert np.all(run.y[1] ** 2 <= [result.value_at(float(t)) for t in run.t])


def test_two_stages_can_be_passed_back_in():
    found = lyapcert.certify(NESTEROV, CONVEX, measure="|x'|^2")
    assert lyapcert.certify(NESTEROV, CONVEX, measure="|x'|^2", lyapunov=found.lyapunov).rate == 2


def test_a_third_order_flow_has_the_exponent_of_its_look_ahead_point():
    assert lyapcert.certify("x''' + 10/t*x'' + 20/t^2*x' + grad f(x + t/4*x') = 0", CONVEX).rate == 3


def test_a_state_that_is_far_smaller_than_the_others_gets_a_high_power():
    """u is c/t^3, so that t u is integrable, and V holds t^5 |u|^2."""
    assert lyapcert.certify("x'' + 4/t*x' + grad f(x) = u; u' = -3/t*u", CONVEX).rate == 2


@pytest.mark.parametrize(("alpha", "integral"), [("1/4", 2 * (101**0.5 - 1)), ("3/4", 2 * (1 - 101**-0.5))])
def test_an_average_is_bounded_from_its_pole(alpha, integral):
    """The slides' bound is (R^2 + the integral of h^2)/(2 t h). Ours may round the integral up to its leading term."""
    slides = (1 + integral) / (2 * 100 * 101 ** -float(Fraction(alpha)))
    assert (
        slides * 0.999 <= lyapcert.certify("sde-polyak-ruppert", params={"alpha": alpha}).value_at(100) <= slides * 1.11
    )


@pytest.mark.parametrize("mu", ["1e-6", "1"])
def test_strong_convexity_keeps_the_convex_bound_in_the_distance(mu):
    """Without smoothness, f(x(0)) - f* is no multiple of the distance, so the exponential bound is of no use here."""
    result = lyapcert.certify("x' = -grad f(x)", f"f: strongly_convex({mu})", relative_to="|x(0) - x*|^2")
    assert result.decay == "exponential"
    assert result.value_at(10) == pytest.approx(1 / 20)


def test_the_value_under_projected_momentum_has_fista_s_bound_and_v():
    dynamics = MOMENTUM + "x[k+1] = proj(C, y[k] - grad f(y[k]))"
    result = lyapcert.certify(dynamics, "f: convex, smooth(1); C: indicator", {"m": "(k - 1)/(k + 2)"}, "f(x) - f*")
    assert result.bound_from_start == "f(x[k]) - f* <= 2 |x[0] - x*|^2/(k + 1)^2"
    assert max(map(len, re.findall(r"\d+", result.lyapunov))) <= 2
