"""Simulations against closed forms and loops written by hand."""

import json
import math
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy.special import j1

import lyapcert
from lyapcert import ProblemError
from lyapcert.cli import main
from lyapcert.report import simulation
from lyapcert.studies import functions
from lyapcert.studies.functions import Function

FLOW = "x' = -grad f(x)"
DESCENT = "x[k+1] = x[k] - grad f(x[k])/10"
SGD = "x[k+1] = x[k] - (grad f(x[k]) + e[k])/10"
SMOOTH = "f: strongly_convex(1), smooth(10)"
DISTANCE = "|x - x*|^2"
UNIT = functions.quadratic(1, 1, dim=1)
DIFFERENTIABLE = [
    functions.quadratic(0.5, 3, centre=1, dim=3),
    functions.huber(0.5, 3, radius=1),
    functions.log_sum_exp(0.5, 3),
    functions.power(3, 2, mu=0.5),
    functions.logistic(0.5, 3, dim=3),
]


def run(dynamics, assume="f: convex", **choices):
    return lyapcert.simulate(dynamics, assume, bound=False, **choices)


@pytest.mark.parametrize("function", DIFFERENTIABLE, ids=lambda function: function.name)
def test_shipped_functions_agree_with_their_derivatives_and_constants(function):
    random = np.random.default_rng(0)
    x, v = random.standard_normal((2, 200, 3)) * np.geomspace(0.05, 5, 200)[:, None]
    slope = (function.value(x + 1e-6 * v) - function.value(x - 1e-6 * v)) / 2e-6
    assert slope == pytest.approx((function.gradient(x) * v).sum(-1), rel=1e-5, abs=1e-8)
    image = (function.gradient(x + 1e-6 * v) - function.gradient(x - 1e-6 * v)) / 2e-6
    curvature = (image * v).sum(-1) / (v * v).sum(-1)
    assert function.mu - 1e-6 <= curvature.min() <= curvature.max() <= function.L + 1e-6
    if function.hessian:
        assert function.hessian(x, v) == pytest.approx(image, abs=1e-6)
    if function.prox:
        point = function.prox(x, 0.7)
        assert point + 0.7 * function.gradient(point) == pytest.approx(x)


def test_log_sum_exp_keeps_its_digits_near_and_far():
    value = functions.log_sum_exp().value
    assert value(np.array([1e-12])) == pytest.approx(0.5e-24, rel=1e-9, abs=0)
    assert value(np.array([1e4, 0.0])) == pytest.approx(1e4 - math.log(4))


def test_an_oscillator_follows_its_closed_form_with_the_velocity_given():
    found = run("x'' + 2*x' + grad f(x) = 0", function=UNIT, initial={"x": 1, "x'": 2}, until=10)
    assert found.states["x"][:, 0] == pytest.approx((1 + 3 * found.times) * np.exp(-found.times), rel=1e-7)


def test_a_singular_start_gives_the_bessel_function():
    found = run("x'' + 3/t*x' + grad f(x) = 0", function=UNIT, until=30)
    times = found.times[1:]
    assert found.states["x"][1:, 0] == pytest.approx(2 * j1(times) / times, abs=1e-7)


def test_damping_that_is_infinitely_stiff_at_the_start():
    found = run("x'' + x'/t^2 + grad f(x) = 0", function=UNIT, until=0.1)
    # At first the velocity is about -t^2 x.
    assert 1 - found.states["x"][-1, 0] == pytest.approx(0.1**3 / 3, rel=0.2)


def test_a_stiff_flow_needs_few_steps():
    found = run(FLOW, function=functions.quadratic(1, 1e8), initial=[1, 1], until=5, steps=5000)
    assert found.stopped is None
    assert found.measure[-1] == pytest.approx(math.exp(-10) / 2, rel=1e-6)


def test_equations_may_stand_in_any_arrangement():
    plain = run("x'' + x' + hess f(x)*x' + grad f(x + x'/2) = 0", function="log_sum_exp", until=5)
    tangled = "grad f(y) + v' = -x' - hess f(x)*v; 2*y = 2*x + v; x' + v' = v + v'"
    other = run(tangled, function="log_sum_exp", measure="f(x) - f*", until=5)
    assert other.measure == pytest.approx(plain.measure, rel=1e-5, abs=1e-10)


def test_an_accelerated_proximal_iteration_matches_a_loop():
    f = functions.logistic(0.1, 1, dim=4)
    dynamics = "y[k] = x[k] + k/(k+3)*(x[k] - x[k-1]); x[k+1] = prox(g, y[k] - grad f(y[k]))"
    found = run(dynamics, "f: convex; g: convex", function={"f": f, "g": "l1(0.1)"}, initial=1, until=200)
    iterates = [np.ones(4)] * 2
    for k in range(200):
        y = iterates[-1] + k / (k + 3) * (iterates[-1] - iterates[-2])
        step = y - f.gradient(y)
        iterates.append(np.sign(step) * np.maximum(abs(step) - 0.1, 0))
    assert found.states["x"] == pytest.approx(np.array(iterates[1:]), abs=1e-12)
    assert found.solution == pytest.approx(iterates[-1], abs=1e-9)


def test_the_index_of_the_newest_iterate_is_a_matter_of_writing():
    ahead = run("x[k+1] = x[k] - grad f(x[k])/(k+2)", function=UNIT, until=9)
    behind = run("x[k] = x[k-1] - grad f(x[k-1])/(k+1)", function=UNIT, until=9)
    assert ahead.states["x"][:, 0] == pytest.approx(1 / np.arange(1, 11))
    assert behind.states["x"] == pytest.approx(ahead.states["x"])


def test_projection_ends_at_the_corner_of_the_box():
    given = {"f": "quadratic(centre=3)", "C": "box(-1, 1)"}
    found = lyapcert.simulate("x[k+1] = prox(C, x[k] - grad f(x[k])/10)", SMOOTH + "; C: indicator", function=given)
    assert found.solution == pytest.approx(np.ones(10))
    assert found.closest <= 1 + 1e-9


def test_v_and_the_bound_are_those_of_the_theorem():
    found = lyapcert.simulate("polyak", params={"mu": 1}, function=UNIT)
    t = found.times
    x, v = (1 + t) * np.exp(-t), -t * np.exp(-t)
    assert found.lyapunov == pytest.approx(x * x / 2 + 4 / 9 * x * x + 4 / 3 * x * v + v * v / 2, rel=1e-5)
    assert found.bound == pytest.approx(9 * (1 / 2 + 4 / 9) * np.exp(-4 * t / 3))


def test_a_users_own_function_takes_one_point_at_a_time():
    def value(x):
        return math.cosh(x[0] - 1) + (x[1] + 2) ** 2 / 2

    def gradient(x):
        return [math.sinh(x[0] - 1), x[1] + 2]

    found = lyapcert.simulate("x[k+1] = prox(f, x[k])", "f: strongly_convex(1)", function=(value, gradient), dim=2)
    assert found.solution == pytest.approx([1, -2])
    assert found.states["x"][1, 1] == pytest.approx(-2 + 0.5**0.5 / 2)
    assert 0.5 < found.closest <= 1 + 1e-9


def test_paths_are_seeded_and_the_band_covers_the_exact_mean():
    def paths(seed):
        sde = "dx = -grad f(x)*dt + S*dB"
        choices = {"function": "quadratic(1, 1)", "until": 2, "steps": 500, "paths": 400, "seed": seed}
        return run(sde, "f: convex; S: noise(3)", measure=DISTANCE, **choices)

    found = paths(1)
    exact = 1.5 - 0.5 * np.exp(-2 * found.times)
    assert np.mean((found.band[0] <= exact) & (exact <= found.band[1])) > 0.8
    assert np.ptp(found.band[:, -1]) == pytest.approx(2 * 1.96 * 1.5 * math.sqrt(2 / 10 / 400), rel=0.2)
    assert np.array_equal(found.measure, paths(1).measure)
    assert not np.array_equal(found.measure, paths(2).measure)


def test_one_brownian_motion_is_shared_and_two_are_independent():
    def spread(second):
        sde = f"dx = -grad f(x)*dt + S*dB; dz = -grad f(z)*dt + S*d{second}"
        return run(sde, "f: convex; S: noise(1)", measure="|x - z|^2", until=1, steps=50).measure[-1]

    assert spread("B") == 0
    assert spread("W") > 0.5


def test_a_mini_batch_has_the_variance_of_its_summands():
    f = functions.logistic_regression([[1.0], [3.0]], [1, 0], mu=1)
    step = run(
        SGD,
        "f: convex; e: noise(9)",
        function=f,
        noise="batch(4)",
        measure="|x[k+1] - x[k]|^2",
        initial=0,
        until=1,
        paths=20000,
    )
    # At zero the two gradients are -1/2 and 3/2.
    assert step.measure[0] == pytest.approx((1 / 4 + 1 / 4) / 100, rel=0.03)


@pytest.mark.parametrize(
    ("dynamics", "assume", "choices", "reason"),
    [
        (DESCENT, SMOOTH, {"function": "huber(0.5, 10)"}, "mu = 0.5"),
        (DESCENT, SMOOTH, {"function": "quadratic(1, 10.1)"}, "L = 10.1"),
        (DESCENT, SMOOTH, {"function": "power(4)"}, "L = inf"),
        (DESCENT, SMOOTH, {"function": (lambda x: x @ x / 4, lambda x: x / 2)}, "strongly_convex(1)"),
        (FLOW, "f: strongly_convex(1e-12)", {"function": "huber(9e-13)"}, "mu = 9e-13"),
        (FLOW, "f: pl(1)", {"function": "huber(0, 1, radius=2)"}, "pl(1)"),
        ("x' = -A(x)", "A: strongly_monotone(1), cocoercive(1/2)", {"function": "rotation(1, 2)"}, "cocoercive"),
        (SGD, SMOOTH + "; e: noise(1)", {"noise": 1.1}, "noise(1)"),
        (SGD, SMOOTH + "; e: noise(1e-3)", {"noise": "batch(1)", "function": "logistic"}, "noise("),
    ],
)
def test_no_bound_is_drawn_outside_the_class(dynamics, assume, choices, reason):
    found = lyapcert.simulate(dynamics, assume, **choices)
    assert found.result.status == "certified"
    assert found.bound is None
    assert reason in found.no_bound


def test_a_class_of_ones_own_is_held_against_the_function():
    classes = {
        "steep": {"of": "function", "parameters": ["m"], "inequalities": ["<grad f(x), x - x*> >= m*|x - x*|^2"]}
    }
    result = lyapcert.certify(FLOW, "f: steep(2)", measure=DISTANCE, classes=classes)
    assert lyapcert.simulate(result, function="quadratic(2, 3)").no_bound is None
    assert "steep(2)" in lyapcert.simulate(result, function="quadratic(1, 3)").no_bound


def test_the_slowest_function_decays_at_the_limit():
    found = lyapcert.simulate(DESCENT, SMOOTH, measure=DISTANCE, function="slowest")
    assert found.measure[1:] / found.measure[:-1] == pytest.approx(0.81)


def test_a_slowest_function_that_starts_late_is_run_from_there_beside_a_bound():
    """From x[0], the step 2/(k + 1) lands on the minimiser of x^2/2 at k = 2. Later it gives x[k] = 90/(k (k - 1))."""
    dynamics = "x[k+1] = x[k] - 2/(k + 1)*grad f(x[k])"
    found = lyapcert.simulate(dynamics, "f: strongly_convex(1), smooth(3/2)", measure=DISTANCE, function="slowest")
    assert found.measure == pytest.approx((90 / (found.times * (found.times - 1))) ** 2)
    assert found.failure is None and 0.1 < found.closest <= 1 + 1e-9


@pytest.mark.parametrize("step", ["1", "(t+1)^(-1/2)"])
def test_the_slowest_function_runs_in_the_dimension_of_a_brownian_motion(step):
    sde, params = "dx = -h*grad f(x)*dt + h*dB", {"h": step, "dim": 3}
    found = lyapcert.simulate(sde, "f: strongly_convex(1)", params, DISTANCE, function="slowest", steps=500)
    assert found.failure is None and found.bound is not None


def test_a_function_that_is_only_used_through_prox_may_be_measured_elsewhere():
    dynamics = "x[k+1] = prox(f, x[k]); z[k+1] = z[k] + (x[k+1] - z[k])/(k + 1)"
    V = "k*(f(z) - f*) + |x - x*|^2/2"
    result = lyapcert.certify(dynamics, "f: convex", measure="f(z) - f*", lyapunov=V)
    assert result.limit == pytest.approx(1)
    for function in ("l1(0.1)", "huber", "slowest"):
        found = lyapcert.simulate(result, function=function, until=100)
        assert found.failure is None and found.measure[-1] > 0


def test_the_slowest_function_of_the_oscillator_is_no_quadratic():
    found = lyapcert.simulate("polyak", params={"mu": 1}, function="slowest", until=5)
    late = found.times > 3
    assert -np.polyfit(found.times[late], np.log(found.lyapunov[late]), 1)[0] == pytest.approx(4 / 3, rel=0.05)


def test_divergence_ends_the_run_and_keeps_what_came_before():
    found = lyapcert.simulate("x[k+1] = x[k] - 4*grad f(x[k])", SMOOTH, function=UNIT)
    assert "diverges" in found.stopped
    assert found.states["x"][:4, 0] == pytest.approx([1, -3, 9, -27])
    assert found.bound is None and found.failure == found.stopped and found.closest is None


def test_a_stiff_sde_takes_stable_steps_and_reaches_its_exact_variance():
    """The variance of a coordinate tends to s2/(2 dim curvature)."""
    stiff = "f: strongly_convex(1), smooth(1e4); S: noise(1)"
    found = lyapcert.simulate("sde-constant-step", stiff, dim=2, initial=[0, 1], until=1, paths=400)
    assert found.failure is None and 0 < found.closest < 1
    assert found.measure[-1] == pytest.approx((1 - math.exp(-2)) / 4, rel=0.2)
    assert abs(found.states["x"][-1, 1]) < 5 * math.sqrt(1 / 4e4)


def test_an_sde_that_no_step_within_the_limit_can_follow_is_refused():
    with pytest.raises(ProblemError, match=r"(?s)needs about 5.0e\+08 steps.*until = 0.0099"):
        lyapcert.simulate("sde-constant-step", "f: strongly_convex(1), smooth(1e8); S: noise(1)")


@pytest.mark.parametrize("damping", ["0", "1/100", "3/t", "12/t"])
def test_an_sde_without_noise_follows_its_flow_whatever_steps_are_asked_for(damping):
    choices = {"function": "quadratic(4, 4)", "dim": 1, "measure": "|v|^2 + 4*|x - x*|^2", "until": 40}
    flow = run(f"x' = v; v' = -{damping}*v - grad f(x)", **choices)
    sde = f"dx = v*dt; dv = -{damping}*v*dt - grad f(x)*dt + S*dB"
    found = run(sde, "f: convex; S: noise(1)", noise=0, steps=10, paths=1, **choices)
    assert math.log(found.measure[-1]) == pytest.approx(math.log(flow.measure[-1]), rel=0.03, abs=0.05)


def test_a_matrix_that_is_taken_at_two_points_is_one_constant_matrix():
    sde = "dx = -grad f(x)*dt + S(x)*dB; dy = -grad f(y)*dt + S(y)*dB"
    choices = {"function": UNIT, "initial": {"x": 1, "y": 0}, "until": 2, "steps": 200}
    found = lyapcert.simulate(sde, "f: strongly_convex(1); S: noise(1)", measure="|x - y|^2", **choices)
    assert found.failure is None and found.measure == pytest.approx(np.exp(-2 * found.times), rel=1e-3)


@pytest.mark.parametrize("dynamics", [FLOW, DESCENT, SGD, "dx = -grad f(x)*dt + S*dB"])
def test_a_run_above_its_bound_fails_everywhere(dynamics, monkeypatch, capsys):
    """No true theorem is exceeded, so the bound is halved."""
    noise = "; S: noise(1)" if "dB" in dynamics else "; e: noise(1)" if "e[k]" in dynamics else ""
    command = ["simulate", dynamics, "--assume", SMOOTH + noise, "--measure", DISTANCE, "--steps", "500"]
    command += ["--function", "quadratic(1, 1)"]
    assert main(command) == 0 and "of its bound" in capsys.readouterr().out
    true = simulation.value_of
    monkeypatch.setattr(simulation, "value_of", lambda statement, V, t: true(statement, V, t) / (2 if t else 1))
    assert main(command) == 1
    assert "The run failed" in (text := capsys.readouterr().out) and "reaches" not in text
    assert main([*command, "--json"]) == 1
    assert "above its bound" in json.loads(capsys.readouterr().out)["failure"]


@pytest.mark.parametrize("paths", [1, 2, 5, 200])
def test_sampling_error_is_no_failure_where_the_bound_is_attained(paths):
    result = lyapcert.certify("sde-constant-step")
    for seed in range(3):
        assert lyapcert.simulate(result, function=UNIT, steps=300, paths=paths, seed=seed).failure is None


def test_a_run_that_ends_early_fails_even_without_a_bound(capsys):
    assert main(["simulate", "x[k+1] = x[k] - 4*grad f(x[k])", "--assume", SMOOTH, "--no-bound"]) == 1
    assert "The run failed: the solution diverges" in capsys.readouterr().out
    assert main(["simulate", FLOW, "--assume", SMOOTH, "--steps", "5", "--json"]) == 1
    assert "5 steps" in json.loads(capsys.readouterr().out)["failure"]


def test_flows_run_side_by_side_in_threads():
    def last(curvature):
        return run(FLOW, function=functions.quadratic(curvature, curvature, dim=1), until=1).states["x"][-1, 0]

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(last, range(1, 9))) == pytest.approx(np.exp(-np.arange(1, 9)), rel=1e-7)


@pytest.mark.parametrize(
    ("choices", "words"),
    [
        ({"function": "hubre"}, "no function 'hubre'"),
        ({"function": "huber(width=1)"}, "takes mu, L, radius"),
        ({"function": "huber(3, 2)"}, "mu <= L"),
        ({"function": "huber(t)"}, "depend"),
        ({"function": "l1"}, "has none"),
        ({"function": "rotation"}, "no value"),
        ({"function": 3}, "cannot stand"),
        ({"function": {"g": "huber"}}, "no function or operator 'g'"),
        ({"function": Function(lambda x: 0.0, lambda x: [0.0], minimiser=[0, 0])}, "shape"),
        ({"function": (np.sum, np.ones_like)}, "minimiser"),
        ({"initial": [1, 2], "dim": 3}, "disagree"),
        ({"initial": [1, math.nan]}, "finite"),
        ({"initial": {"z": 1}}, "no state 'z'"),
        ({"noise": 1}, "no noise"),
        ({"dim": 0}, "dimension"),
        ({"until": 2.5}, "whole number"),
        ({"until": 1e9}, "at most"),
        ({"begin": 0.5}, "whole number"),
        ({"seed": -1}, "seed"),
        ({"for_all": "a > 0"}, "value for each"),
    ],
)
def test_bad_choices_are_named(choices, words):
    with pytest.raises(ProblemError, match=words):
        lyapcert.simulate(DESCENT, SMOOTH, **choices)


def test_the_command_prints_arrays_and_tells_by_its_status_whether_there_is_a_bound(capsys):
    command = ["simulate", DESCENT, "--assume", SMOOTH, "--initial", "x=2,0", "--until", "2", "--function"]
    assert main([*command, "quadratic(L=2)", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["measure"] == pytest.approx([2, 2 * 0.81, 2 * 0.81**2])
    assert main([*command, "f=quadratic(L=11)"]) == 1
    assert "No bound: f has L = 11" in capsys.readouterr().out


def test_extreme_scales_are_followed_or_fail_without_a_word_from_the_integrator(capfd):
    found = run(FLOW, function=functions.quadratic(1e200, 1e200, dim=1), until=1e-200)
    assert found.failure is None and found.states["x"][-1, 0] == pytest.approx(1 / math.e)
    assert "resolves" in run(FLOW, function=functions.quadratic(1e200, 1e200, dim=1), begin=1, until=2).failure
    assert capfd.readouterr() == ("", "")
