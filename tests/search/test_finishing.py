"""Constants, floors and the length of V, against the worst quadratics and closed forms."""

import math
import random

import numpy as np
import pytest
from scipy.linalg import solve_discrete_lyapunov

import lyapcert

DISTANCE = "|x - x*|^2"
MOMENTUM = "x[k+1] = x[k] + b*(x[k] - x[k-1]) - a*(grad f(x[k] + c*(x[k] - x[k-1])){}); x[-1] = x[0]"
SMOOTH = "f: strongly_convex(1), smooth(L)"


def momentum(seed):
    draw = random.Random(seed)
    L, b = round(draw.uniform(2, 30), 1), round(draw.uniform(0.1, 0.7), 2)
    return {"L": L, "a": round(draw.uniform(0.2, 0.9) * (1 - b) / L, 4), "b": b, "c": draw.choice([0, b])}


def on_quadratics(L, a, b, c):
    """The matrix that maps (x[k], x[k-1]) to the next pair, for curvatures across the class."""
    return [np.array([[1 + b - a * q * (1 + c), a * q * c - b], [1, 0]]) for q in np.linspace(1, L, 30)]


@pytest.mark.parametrize("seed", range(6))
def test_the_floor_of_noisy_momentum_is_near_that_of_its_worst_quadratic(seed):
    params = momentum(seed)
    result = lyapcert.certify(MOMENTUM.format(" + e[k]"), f"{SMOOTH}; e: noise(1)", params, DISTANCE)
    noise = np.diag([params["a"] ** 2, 0])
    worst = max(solve_discrete_lyapunov(step, noise)[0, 0] for step in on_quadratics(**params))
    assert worst <= result.noise_floor <= 3 * worst


@pytest.mark.parametrize("seed", range(6))
def test_the_bound_from_rest_holds_on_quadratics_and_has_a_small_constant(seed):
    params = momentum(seed)
    result = lyapcert.certify(MOMENTUM.format(""), SMOOTH, params, DISTANCE)
    for k in (0, 1, 3, 10, 40):
        worst = max(np.linalg.matrix_power(step, k)[0].sum() ** 2 for step in on_quadratics(**params))
        assert worst <= result.value_at(k)
    assert result.value_at(0) <= params["L"]


@pytest.mark.parametrize(
    ("dynamics", "assume", "rate"),
    [("x'' + 3*x' + 2*grad f(x) = 0", "f: strongly_convex(1)", "2"), ("triple-momentum", None, "19/100")],
)
def test_a_supremum_of_one_function_is_attained_by_two_which_can_be_passed_back(dynamics, assume, rate):
    result = lyapcert.certify(dynamics, assume)
    assert result.rate_exact == lyapcert.certify(dynamics, assume, lyapunov=result.lyapunov).rate_exact == rate


def test_the_constant_is_near_the_one_that_a_quadratic_attains():
    """On x^2/2 from rest, x = 2 exp(-t) - exp(-2t)."""
    result = lyapcert.certify("x'' + 3*x' + 2*grad f(x) = 0; x'(0) = 0", "f: strongly_convex(1)")
    assert 4 * (1 - 1e-6) <= result.value_at(20) * math.exp(40) <= 4.4


def test_both_functions_are_chosen_together_where_that_halves_the_constant():
    """With the search's own V, no second stage comes below 33,000."""
    result = lyapcert.certify("nesterov-constant-step", params={"L": 10_000})
    assert result.value_at(0) < 20_000


@pytest.mark.parametrize(
    ("arguments", "lyapunov"),
    [
        (("x' = -grad f(x)", "f: strongly_convex(1), smooth(4)"), "f(x) - f*"),
        (
            ("x[k+1] = x[k] - (grad f(x[k]) + e[k])/3000", "f: strongly_convex(1), smooth(7); e: noise(1)"),
            "f(x[k]) - f*",
        ),
        (
            (
                "x[k] = resolvent(1.3*B, w[k]); y[k] = resolvent(1.3*A, 2*x[k] - w[k]); "
                "w[k+1] = w[k] - 0.9*(x[k] - y[k])",
                "A: monotone, lipschitz(1); B: strongly_monotone(1/10)",
                None,
                "|w - w*|^2",
            ),
            "|w[k] - w*|^2",
        ),
    ],
)
def test_v_is_the_measure_where_that_has_the_best_rate(arguments, lyapunov):
    assert lyapcert.certify(*arguments).lyapunov == lyapunov


def test_long_decimals_come_with_a_short_theorem_of_nearly_the_same_rate():
    theorem = lyapcert.certify("heavy-ball").theorem
    short = theorem.also[-1]
    assert 98 < 100 * short.claim.rate / theorem.claim.rate < 100
    assert all(max(abs(x.p), x.q) < 10**4 for x in short.proof.lyapunov.values())


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("noise", [False, True])
def test_asking_for_less_or_allowing_more_never_gives_a_worse_bound(seed, noise):
    """The constants have three digits and a little room, so they are compared to a tenth."""
    params = momentum(seed)
    dynamics, assume = MOMENTUM.format(" + e[k]" * noise), SMOOTH + "; e: noise(1)" * noise
    plain = lyapcert.certify(dynamics, assume, params, DISTANCE)
    slower = lyapcert.certify(dynamics, assume, params, DISTANCE, rate=f"{plain.rate / 2:.2g}")
    assert slower.value_at(0) <= plain.value_at(0) or (noise and slower.noise_floor < plain.noise_floor)
    assert not noise or slower.noise_floor <= plain.noise_floor
    smoother = lyapcert.certify(dynamics, assume, params | {"L": f"{(1 + params['L']) / 2:.3g}"}, DISTANCE)
    for other in (smoother, lyapcert.certify(dynamics, assume, params, DISTANCE, memory=1)):
        assert other.rate >= plain.rate * (1 - 1e-8)
        assert other.value_at(300) <= 1.1 * plain.value_at(300) or other.rate > plain.rate * (1 + 1e-8) and noise


def test_a_step_that_forgets_the_start_has_the_noise_as_its_floor():
    dynamics, assume = "x[k+1] = x[k] - (grad f(x[k]) + e[k])", "f: strongly_convex(1), smooth(1); e: noise(1)"
    result = lyapcert.certify(dynamics, assume, None, DISTANCE)
    assert (result.rate, result.noise_floor) == (1, pytest.approx(1))


def test_a_start_at_the_solution_has_the_constant_zero():
    assert lyapcert.certify("x[k+1] = x[k] - grad f(x[k])/4; x[0] = x*", SMOOTH, {"L": 4}).constant == 0
