"""Certified bounds against trajectories, which use neither the generator nor the facts."""

import numpy as np
import pytest
from scipy.integrate import solve_ivp
from scipy.linalg import expm, solve_continuous_lyapunov

import lyapcert
from lyapcert.studies import functions

DISTANCE = "|x - x*|^2"
CONVEX, STRONG = "f: convex", "f: strongly_convex(1)"
SMOOTH, BOTH = "f: convex, smooth(1)", "f: strongly_convex(1), smooth(10)"
SDE = "dx = -h*grad f(x)*dt + h*S*dB"
SGD = "x[k+1] = x[k] - h*(grad f(x[k]) + e[k])"
MOMENTUM = "y[k] = x[k] + c*(x[k] - x[k-1]); x[k+1] = x[k] + b*(x[k] - x[k-1]) - a*grad f(y[k])"


def certified(dynamics, assume, params=None, measure=None, **more):
    result = lyapcert.certify(dynamics, assume, params, measure, **more)
    assert result.status == "certified"
    return result


def members(result):
    quartic = ["power(4)"] if "smooth" not in result.certificate["problem"]["assume"] else []
    return ["huber(radius=0.03)", "log_sum_exp", "quadratic", *quartic]


def assert_bounded(result, slack=1e-6, **choices):
    """The measure obeys its bound and, without noise, V does not rise."""
    run = lyapcert.simulate(result, dim=3, **choices)
    assert (run.no_bound, run.stopped) == (None, None)
    assert 0 < run.closest <= 1 + slack
    if run.paths == 1:
        lyapunov = run.lyapunov[np.isfinite(run.lyapunov)]
        assert np.diff(lyapunov).max() <= 1e-7 * lyapunov[0]
    return run


@pytest.mark.parametrize(
    "problem",
    [
        ("x' = -grad f(x)", CONVEX),
        ("x' = -grad f(x)", SMOOTH, None, "|grad f(x)|^2"),
        ("x' = -grad f(x)", "f: pl(1)"),
        ("x' = -grad f(x)*(t+1)^(-2/3)", CONVEX),
        ("x' = -grad f(x)/sqrt(t)", STRONG),
        ("x'' + x' + grad f(x) = 0", CONVEX),
        ("x'' + 2*x' + grad f(x) = 0", STRONG),
        ("x'' + 3*x' + grad f(x) = 0", STRONG),
        ("x'' + (2 + 1/t)*x' + grad f(x) = 0", STRONG),
        ("x'' + 2/t*x' + grad f(x) = 0", CONVEX),
        ("x'' + 3/t*x' + grad f(x) = 0", CONVEX),
        ("x'' + 6/t*x' + grad f(x) = 0", STRONG),
        ("x'' + x'/sqrt(t) + grad f(x) = 0", CONVEX),
        ("x'' + 4/t*x' + hess f(x)*x' + grad f(x) = 0", CONVEX),
        ("x'' + 1.5*x' + hess f(x)*x'/2 + grad f(x) = 0", BOTH),
        ("x'' + x' + grad f(x + x'/2) = 0", BOTH),
        ("x''' + 3*x'' + 4*x' + grad f(x) = 0", "f: strongly_convex(1), smooth(5)"),
    ],
    ids=str,
)
def test_flows(problem):
    result = certified(*problem)
    for function in members(result):
        assert_bounded(result, function=function, initial=[2, -1, 0.1], until=float(result.theorem.claim.start) + 25)


def test_a_stiff_flow():
    assert_bounded(certified("x' = -grad f(x)", STRONG), function="huber(L=1e8, radius=1e-4)")


def test_the_bound_on_nesterovs_flow_is_nearly_met():
    result = certified("x'' + 3/t*x' + grad f(x) = 0", CONVEX)
    assert assert_bounded(result, function="huber(radius=0.01)", until=30).closest > 0.98


@pytest.mark.parametrize("q", ["1/4", "1/2", "3/4"])
def test_lojasiewicz_bounds_are_met_by_powers_of_the_norm(q):
    run = assert_bounded(certified("x' = -grad f(x)", f"f: lojasiewicz(2, {q})"), function=None)
    if q != "1/2":
        assert run.measure == pytest.approx(run.bound, rel=1e-5, abs=1e-8)


@pytest.mark.parametrize(
    "problem",
    [
        ("x[k+1] = x[k] - grad f(x[k])", SMOOTH),
        ("x[k+1] = x[k] - 2/11*grad f(x[k])", BOTH, None, DISTANCE),
        ("x[k+1] = prox(f, x[k])", CONVEX),
        ("y[k] = x[k] + (k-1)/(k+2)*(x[k] - x[k-1]); x[k+1] = y[k] - grad f(y[k])", SMOOTH),
        (MOMENTUM, "f: strongly_convex(1), smooth(9)", {"a": 0.25, "b": 0.25, "c": 0}),
        (MOMENTUM, "f: strongly_convex(1), smooth(100)", {"a": 0.01, "b": "9/11", "c": "9/11"}),
        (MOMENTUM, "f: strongly_convex(1), smooth(100)", {"a": 0.019, "b": "81/110", "c": "81/209"}, DISTANCE),
    ],
    ids=str,
)
def test_iterations(problem):
    result = certified(*problem)
    for function in members(result):
        assert_bounded(result, function=function, initial=[2, -1, 0.1], until=60)


@pytest.mark.parametrize("dynamics", ["x[k+1] = x[k] - grad f(x[k])/2", "dx = -grad f(x)*dt + S*dB"])
def test_lojasiewicz_bounds_on_smooth_functions(dynamics):
    noise = "; S: noise(1/8)" if "S" in dynamics else ""
    assert_bounded(certified(dynamics, "f: lojasiewicz(1, 3/4), smooth(2)" + noise), until=20, steps=1000)


def test_an_iteration_with_memory():
    result = certified(MOMENTUM, BOTH, {"a": 0.1, "b": 0.4, "c": 0.2}, memory=2)
    assert_bounded(result, function="huber", initial={"x[k]": 1, "x[k-1]": -3})


@pytest.mark.parametrize("name", ["proximal-gradient", "douglas-rachford", "davis-yin", "chambolle-pock"])
def test_splitting_where_the_gradients_at_the_solution_are_not_zero(name):
    result = lyapcert.certify(name)
    run = assert_bounded(result, function={"f": "quadratic(centre=2)"})
    assert abs(run.solution).min() > 0.1


@pytest.mark.parametrize("name", ["operator-flow", "anchored-flow", "forward-method", "accelerated-proximal-point"])
def test_operators(name):
    assert_bounded(lyapcert.certify(name), function="rotation", until=30)


@pytest.mark.parametrize("curvature", [1, 2.5, 4])
@pytest.mark.parametrize("measure", [DISTANCE, "f(x) - f*"])
@pytest.mark.parametrize("alpha", [0, 0.5, 1])
def test_exact_moments_of_ornstein_uhlenbeck_processes(curvature, measure, alpha):

    result = certified(SDE, "f: strongly_convex(1), smooth(4); S: noise(3)", {"h": f"(t+1)^(-{alpha})"}, measure)
    function = functions.quadratic(curvature, curvature, dim=1)
    run = lyapcert.simulate(result, function=function, until=200, steps=400, paths=1, noise=0)

    def change(t, square):
        return -2 * curvature * (t + 1) ** -alpha * square + 3 * (t + 1) ** (-2 * alpha)

    square = solve_ivp(change, run.times[[0, -1]], [1.0], "LSODA", run.times, rtol=1e-10, atol=1e-14).y[0]
    exact = square if measure == DISTANCE else curvature / 2 * square
    assert (exact <= run.bound * (1 + 1e-7)).all()


def test_exact_moments_of_the_noisy_oscillator():

    result = certified("dx = v*dt; dv = -2*v*dt - grad f(x)*dt + S*dB", STRONG + "; S: noise(1)")
    for curvature in (1, 3, 50):
        function = functions.quadratic(curvature, curvature, dim=1)
        run = lyapcert.simulate(result, function=function, steps=400, paths=1, noise=0)
        drift = np.array([[0, 1], [-curvature, -2]])
        settled = solve_continuous_lyapunov(drift, -np.diag([0, 1]))
        moments = [settled + expm(drift * t) @ (np.diag([1, 0]) - settled) @ expm(drift.T * t) for t in run.times]
        assert (curvature / 2 * np.array(moments)[:, 0, 0] <= run.bound).all()


@pytest.mark.parametrize(
    "problem",
    [
        (SDE, STRONG + "; S: noise(1)", {"h": 1}, DISTANCE),
        (SDE, "f: pl(1), smooth(4); S: noise(1)", {"h": 1}),
        (SDE, SMOOTH + "; S: noise(1)", {"h": "(t+1)^(-2/3)"}),
        (SDE + "; dz = (x - z)/t*dt", CONVEX + "; S: noise(1)", {"h": 1}, "f(z) - f*"),
        (SDE + "; dz = (x - z)/t*dt", CONVEX + "; S: noise(1)", {"h": "(t+1)^(-1/2)"}, "f(z) - f*"),
        ("dx = v*dt; dv = -3/t*v*dt - h*grad f(x)*dt + h*S*dB", CONVEX + "; S: noise(1)", {"h": "t^(-3/2)"}),
        (SGD, BOTH + "; e: noise(1)", {"h": 0.1}, DISTANCE),
        (SGD, BOTH + "; e: noise(1)", {"h": "1/(k+10)"}, DISTANCE),
        (SGD, STRONG + "; e: expected_smoothness(10, 1)", {"h": "1/40"}, DISTANCE),
        (SGD + "; z[k+1] = z[k] + (x[k] - z[k])/(k+1)", SMOOTH + "; e: noise(1)", {"h": "(k+1)^(-3/4)"}, "f(z) - f*"),
    ],
    ids=str,
)
def test_seeded_paths(problem):
    result = certified(*problem)
    until = 200 if result.problem.clock == "k" else 20
    for function in ("huber(radius=0.3)", "log_sum_exp"):
        assert_bounded(result, slack=0.02, function=function, until=until, steps=1000, paths=100)
