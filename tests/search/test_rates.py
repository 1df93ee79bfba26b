"""The search's rates, against closed forms and eigenvalues."""

import math
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import lyapcert

OSCILLATOR = "x'' + b*x' + grad f(x) = 0"
MOMENTUM = "x[k+1] = x[k] + b*(x[k] - x[k-1]) - a*grad f(x[k] + c*(x[k] - x[k-1]))"
SDE = "dx = -h*grad f(x)*dt + h*S*dB"
SGD = "x[k+1] = x[k] - a*(grad f(x[k]) + e[k])"
SMOOTH = "f: strongly_convex(mu), smooth(L)"
DISTANCE = "|x - x*|^2"
seeded = settings(derandomize=True, deadline=None, max_examples=25)


def hundredths(low, high):
    return st.integers(round(100 * low), round(100 * high)).map(lambda n: n / 100)


def assert_just_below(result, decay, best, tolerance=1e-8):
    assert (result.status, result.decay) == ("certified", decay)
    assert best * (1 - tolerance) <= result.rate <= best * (1 + 1e-13)


@given(hundredths(0.1, 6), st.integers(-6, 6))
@seeded
def test_the_oscillator_has_its_closed_form_in_any_unit(damping, exponent):
    best = 2 * damping / 3 if 2 * damping**2 < 9 else damping - math.sqrt(damping**2 - 4)
    params = {"b": f"{damping}e{exponent}", "mu": f"1e{2 * exponent}"}
    assert_just_below(
        lyapcert.certify(OSCILLATOR, "f: strongly_convex(mu)", params), "exponential", best * 10.0**exponent
    )


@pytest.mark.parametrize(
    ("damping", "mu", "exact"),
    [(2, 1, "4/3"), (3, 1, "3 - sqrt(5)"), ("2*sqrt(mu)", 0.1, "2*sqrt(10)/15"), ("2*sqrt(mu)", 1e-12, "1/750000")],
)
def test_a_rate_that_is_attained_is_exact(damping, mu, exact):
    assert lyapcert.certify(OSCILLATOR, "f: strongly_convex(mu)", {"b": damping, "mu": mu}).rate_exact == exact


def test_a_quadratic_irrational_is_recognised_and_proved():
    splitting = "u[k] = resolvent(B, x[k]); w[k] = resolvent(A, 2*u[k] - x[k]); x[k+1] = x[k] + w[k] - u[k]"
    result = lyapcert.certify(splitting, "A: monotone, lipschitz(1); B: strongly_monotone(1)")
    assert result.rate_exact == "5/8 - sqrt(5)/8"


@pytest.mark.parametrize("solver", ["path", "clarabel", "scs", "cvxpy:CLARABEL", "cvxpy:SCS"])
def test_every_back_end_reaches_the_oscillator_s_rate(solver):
    assert_just_below(lyapcert.certify("polyak", solver=solver), "exponential", 4 / 3, 1e-6)


def test_a_solver_that_fails_leaves_the_problem_undecided(monkeypatch):
    monkeypatch.setattr("lyapcert.sdp.selfdual.solve", lambda problem: None)
    assert lyapcert.certify("nesterov-momentum").status == "undecided"


def test_a_solver_that_answers_at_random_yields_no_false_theorem(monkeypatch):
    from lyapcert.sdp.conic import Solution

    random = np.random.default_rng(0)
    noise = lambda problem: Solution(random.random(len(problem.cost)), random.random(len(problem.offset)))  # noqa: E731
    monkeypatch.setattr("lyapcert.sdp.selfdual.solve", noise)
    result = lyapcert.certify("polyak")
    assert result.decay != "exponential" or result.rate <= 4 / 3


@given(hundredths(0.5, 4), hundredths(0.5, 9), hundredths(0, 1), hundredths(1.5, 12))
@seeded
def test_no_flow_is_certified_faster_than_its_quadratics(a, b, c, L):
    dynamics = "x''' + a*x'' + b*x' + grad f(x + c*x') = 0"
    result = lyapcert.certify(dynamics, SMOOTH, {"a": a, "b": b, "c": c, "mu": 1, "L": L}, DISTANCE)
    slowest = min(-2 * np.roots([1, a, b + c * q, q]).real.max() for q in np.linspace(1, L, 40))
    assert result.rate is None or result.rate <= slowest + 1e-9
    assert result.rate is None or result.decay == "exponential"


@given(hundredths(0.05, 1.9), hundredths(0, 0.9), hundredths(0, 0.9), hundredths(1.5, 30))
@seeded
def test_no_iteration_is_certified_faster_than_its_quadratics(step, b, c, L):
    result = lyapcert.certify(MOMENTUM, SMOOTH, {"a": f"{step}/L", "b": b, "c": c, "mu": 1, "L": L}, DISTANCE)
    steps = step / L * np.linspace(1, L, 40)
    slowest = min(1 - abs(np.roots([1, q * (1 + c) - 1 - b, b - q * c])).max() ** 2 for q in steps)
    assert result.rate is None or result.rate <= slowest + 1e-9


@pytest.mark.parametrize("mu", [1e-9, 7, 1e12])
@pytest.mark.parametrize("ratio", [1.001, 30, 10**6])
def test_triple_momentum_and_the_forward_step_do_not_depend_on_units(mu, ratio):
    params = {"mu": mu, "L": f"{ratio}*mu"}
    assert_just_below(lyapcert.certify("triple-momentum", params=params), "geometric", 2 / ratio**0.5 - 1 / ratio, 1e-7)
    forward = lyapcert.certify("x[k+1] = x[k] - mu/L^2*A(x[k])", "A: strongly_monotone(mu), lipschitz(L)", params)
    assert_just_below(forward, "geometric", 1 / ratio**2, 1e-5)


@pytest.mark.parametrize(
    ("dynamics", "assume", "other_form"),
    [
        ("x' = z - x; z' = x - z - grad f(x)", "f: pl(1), smooth(4)", "x'' + 2*x' + grad f(x) = 0"),
        (
            "x'' + 2.39*x' + 0.129*hess f(x)*x' + grad f(x) = 0",
            "f: quasi_strongly_convex(1)",
            "x' = v - 0.129*grad f(x); v' = -2.39*x' - grad f(x)",
        ),
    ],
)
def test_a_face_that_hides_in_one_form_of_the_equations_is_found(dynamics, assume, other_form):
    assert_just_below(
        lyapcert.certify(dynamics, assume), "exponential", lyapcert.certify(other_form, assume).rate * (1 + 1e-8), 1e-7
    )


def test_memory_never_lowers_the_rate():
    rates = [lyapcert.certify("nesterov-constant-step", memory=memory).rate for memory in range(3)]
    assert min(rates) == rates[0]


@pytest.mark.parametrize(("rate", "status"), [("1.3", "certified"), ("4/3", "certified"), ("1.333333334", "undecided")])
def test_a_given_rate_is_certified_up_to_the_best(rate, status):
    assert lyapcert.certify("polyak", rate=rate).status == status


@given(hundredths(0.05, 9))
@seeded
def test_vanishing_damping_has_its_exponent(r):
    dynamics, params = "x'' + r/t*x' + grad f(x) = 0", {"r": r}
    assert_just_below(lyapcert.certify(dynamics, "f: convex", params), "polynomial", min(2, 2 * r / 3), 1e-13)
    assert_just_below(lyapcert.certify(dynamics, "f: strongly_convex(1)", params), "polynomial", 2 * r / 3, 1e-13)


COMPOSITE = ("f: convex, smooth(1); g: convex", "f(x) + g(x) - f* - g*")


@pytest.mark.parametrize(
    ("dynamics", "assume", "measure", "decay", "best"),
    [
        ("x'' + 2*t^(-0.3)*x' + grad f(x) = 0", "f: convex", None, "polynomial", 1.3),
        ("x'' + 6/t*x' + 25*t^3*grad f(x) = 0", "f: convex", None, "polynomial", 5),
        ("x'' + 3/(t - 5)*x' + grad f(x) = 0", "f: convex", None, "polynomial", 2),
        ("x'' + sqrt(2)/t*x' + grad f(x) = 0", "f: convex", None, "polynomial", 8**0.5 / 3),
        ("x' = -grad f(x)/(1 + sqrt(t))", "f: convex", None, "polynomial", 0.5),
        ("x' = -(t + 2)^(-0.6667)*grad f(x)", "f: strongly_convex(1e-6)", None, "stretched", 2e-6 / 0.3333),
        (
            "dx = v*dt; dv = -8/t*v*dt - t^(-1.63)*(grad f(x)*dt - S*dB)",
            "f: convex; S: noise(1)",
            None,
            "polynomial",
            0.37,
        ),
        (
            "x[k+1] = x[k] + (y[k] - x[k])/(k+2) - 1.68*(k+1)/(k+2)*A(x[k]); y[k+1] = y[k]",
            "A: cocoercive(2.1)",
            "|A(x)|^2",
            "polynomial",
            2,
        ),
        ("x' = -t*grad f(x)", "f: strongly_convex(1)", None, "stretched", 1),
        ("x'' + (2 + 1/t)*x' + grad f(x) = 0", "f: strongly_convex(1)", None, "exponential", 4 / 3),
        ("x[k+1] = x[k] - grad f(x[k])/1e6", "f: convex, smooth(1e6)", "|grad f(x)|^2", "polynomial", 2),
        ("x[k+1] = prox(g, x[k] - grad f(x[k]))", *COMPOSITE, "polynomial", 1),
        (
            "y[k] = x[k] + (k-1)/(k+2)*(x[k] - x[k-1]); x[k+1] = prox(g, y[k] - grad f(y[k]))",
            *COMPOSITE,
            "polynomial",
            2,
        ),
    ],
)
def test_the_kind_of_decay_and_its_rate_are_found(dynamics, assume, measure, decay, best):
    assert_just_below(lyapcert.certify(dynamics, assume, measure=measure), decay, best, 1e-13)


@pytest.mark.parametrize(
    ("dynamics", "assume"),
    [
        ("x'' + (3/t - 1e-6)*x' + grad f(x) = 0", "f: convex"),
        ("x' = -grad f(x)/(t + 1)^2", "f: strongly_convex(1)"),
        ("x[k+1] = x[k] - grad f(x[k])/5", "f: strongly_convex(1), smooth(10)"),
        ("x' = -grad f(x)", "f: smooth(1)"),
    ],
)
def test_what_does_not_converge_gets_no_rate(dynamics, assume):
    assert lyapcert.certify(dynamics, assume).rate is None


@pytest.mark.parametrize("step", [0.1, 1 / 4000])
def test_the_floor_of_sgd_is_that_of_its_slowest_quadratic(step):
    result = lyapcert.certify(SGD, "f: strongly_convex(1), smooth(10); e: noise(1)", {"a": step}, DISTANCE)
    assert result.noise_floor == pytest.approx(step / (2 - step), rel=1e-6)


def test_where_every_rate_can_be_proved_the_floor_is_the_lowest():
    """With E|g + e|^2 <= 1, f - f* gives rate a and floor a/2."""
    result = lyapcert.certify(SGD, "f: pl(1/2), smooth(1); e: expected_smoothness(0, 1/2)", {"a": 0.1})
    assert result.noise_floor <= 0.05 * (1 + 1e-5)


@given(hundredths(0.52, 0.98))
@settings(seeded, max_examples=8)
def test_decaying_noise_has_its_exponents(alpha):
    params = {"h": f"(t + 1)^(-{alpha})"}
    last = lyapcert.certify(SDE, "f: convex, smooth(1); S: noise(1)", params)
    assert_just_below(last, "polynomial", min(2 * alpha - 1, 1 - alpha), 1e-12)
    average = lyapcert.certify(SDE + "; dz = (x - z)/t*dt", "f: convex; S: noise(1)", params, "f(z) - f*")
    assert_just_below(average, "polynomial", 1 - alpha, 1e-12)
    assert last.noise_floor == average.noise_floor == 0


def test_noise_does_not_hide_a_rate_far_below_that_of_the_quadratics():
    assume = "f: restricted_secant(1), smooth(1e4)"
    noisy = lyapcert.certify("dx = v*dt; dv = -3*v*dt - grad f(x)*dt + S*dB", assume + "; S: noise(1)")
    assert noisy.rate == pytest.approx(lyapcert.certify("x'' + 3*x' + grad f(x) = 0", assume).rate, rel=1e-2)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("dynamics", "assume", "more"),
    [
        ("x[k+1] = prox((k + 1)/(k + 2)*f, x[k])", "f: quadratic_growth(2)", {}),
        ("x[k+1] = prox(k*f, x[k])", "f: support", {"lyapunov": DISTANCE, "memory": 1}),
        ("x'' + x' + grad f(x + x'/t) = 0", "f: convex, smooth(0)", {}),
        ("x[k+1] = x[k] - grad f(x[k])", "f: smooth(0), lojasiewicz(1, 3/4)", {"measure": "dist(x, argmin f)^2"}),
        ("x[k+1] = prox(3*f, x[k])", "f: indicator", {}),
        ("x'' + t*x' + grad f(x) = 0", "f: strongly_convex(1)", {"lyapunov": "1"}),
        ("x'' + 1e200/t*x' + t*grad f(x) = 0", "f: smooth(10)", {}),
        ("x'' + 1e-200*x' + 2*hess f(x)*x' + grad f(x) = 0", "f: quadratic_growth(2), pl(1e200)", {}),
        ("x' = -A(x)/(t + 1)", "A: strongly_monotone(1e200)", {}),
        ("dx = -2*grad f(x)*dt + S*dB/t", "f: smooth(1); S: noise(1/2)", {"measure": "0"}),
    ],
)
def test_odd_problems_end_in_a_result_that_can_be_shown(dynamics, assume, more):
    result = lyapcert.certify(dynamics, assume, **more)
    assert (result.to_dict()["rate"] is not None) == str(result).startswith("Certified")


@pytest.mark.parametrize("L", [1, 10])
@pytest.mark.parametrize("steps", [1000, 4000, 7000, 40000, 10**5, 10**6, 10**7])
def test_the_floor_of_the_value_stays_lowest_for_tiny_steps(steps, L):
    """V = f - f* contracts as the flattest quadratic does, and gains L a^2/2 a step."""
    result = lyapcert.certify(SGD, f"f: strongly_convex(1/2), smooth({L}); e: noise(1)", {"a": f"1/{steps}"})
    assert result.noise_floor <= L / (2 * steps - 0.5) * (1 + 1e-5)


@pytest.mark.parametrize("seed", range(12))
def test_the_path_is_no_lower_than_a_bisection_on_clarabel(seed):
    draw = np.random.default_rng(seed)
    L = float(f"{10 ** draw.uniform(0.5, 6):.3g}")
    params = {"mu": 1, "L": L, "a": f"{draw.uniform(0.3, 1):.2f}/L", "b": f"1 - {min(1, 3 / L**0.5):.3g}", "c": "b"}
    path, other = (lyapcert.certify(MOMENTUM, SMOOTH, params, DISTANCE, solver=name) for name in ("path", "clarabel"))
    assert other.rate * (1 - 3e-9) <= path.rate <= other.rate * (1 + 1e-6)


def test_nearly_dependent_unknowns_do_not_stall_the_path():
    """Near b c = 1, the point x + c x' follows a gradient flow of its own."""
    result = lyapcert.certify("x'' + 0.9*x' + grad f(x + 1.1*x') = 0", "f: strongly_convex(1), smooth(10)")
    assert_just_below(result, "exponential", -2 * np.roots([1, 0.9 + 11, 10]).max())


def test_solutions_too_thin_for_doubles_are_found_in_high_precision():
    dynamics = "x'' + 0.823*x' + 0.058*hess f(x)*x' + grad f(x) = 0"
    result = lyapcert.certify(dynamics, "f: restricted_secant(1), smooth(1e6)")
    assert result.decay == "exponential" and result.ceiling <= result.rate * (1 + 1e-6)


def test_noise_that_cancels_leaves_no_floor():
    result = lyapcert.certify("dx = -grad f(x)*dt + S*dB - S*dB", "f: strongly_convex(1); S: noise(1)", None, DISTANCE)
    assert (result.rate, result.noise_floor) == (2, 0)


def test_a_rate_on_a_thin_face_is_exact():
    """The slow root of s^2 + b s + b, doubled."""
    dynamics, assume = "x' = -grad f(z); z' = 156000*(x - z)", "f: strongly_convex(1), smooth(220000)"
    assert lyapcert.certify(dynamics, assume, None, DISTANCE).rate_exact == "156000 - 40*sqrt(15209610)"


def test_a_pencil_too_large_for_high_precision_still_ends_near_its_rate():
    """Filters that follow a gradient flow, and are faster than it, leave it the rate 2 mu."""
    names = ["x", *(f"z{i}" for i in range(1, 20))]
    filters = "; ".join(f"{name}' = 3*({before} - {name})" for before, name in pairwise(names))
    result = lyapcert.certify(f"x' = -grad f(x); {filters}", "f: strongly_convex(1.174)", None, "|z19 - z19*|^2")
    assert_just_below(result, "exponential", 2.348, 3e-7)
