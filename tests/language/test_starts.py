"""Initial conditions, anchors, `relative_to` and two Lyapunov functions."""

import pytest
from flint import fmpq

from lyapcert.errors import ProblemError
from lyapcert.language import read_problem, write_problem
from lyapcert.model.sentences import Value
from lyapcert.model.syntax import At, Relation, Variable

FLOW = "x'' + 3/t*x' + grad f(x) = 0"
SDE = "dX = V*dt; dV = -grad f(X)*dt + S*dB"
STEP = "y[k] = x[k] + (x[k] - x[k-1])/2; x[k+1] = prox(C, y[k] - grad f(y[k]))"
ASSUMED = {FLOW: "f: convex", SDE: "f: convex; S: noise(1)", STEP: "f: convex; C: indicator"}


def read(equations, start="", **arguments):
    problem = read_problem(f"{equations}; {start}", ASSUMED.get(equations, "A: monotone"), **arguments)
    assert read_problem(**write_problem(problem)) == problem
    return problem


STARTS = {
    (FLOW, "x(0) = x_0; x'(0) = 0"): [
        "x(0) = x₀, ẋ(0) = 0",
        r"x(0) = x_0 \in \mathbb{R}^d \text{ and } \dot x(0) = \mathbf{0}",
        r"\left(x(0), \dot{x}(0)\right) = (x_0, 0)",
        r"with initial conditions x(0) = x_0, \frac{dx}{dt}(0) = (0, 0)",
    ],
    (FLOW, "x'(0) = 0"): [r"\dot x_0 = 0", "x(0) in R^n, x'(0) = 0", "x'(0) = 0; x'(0) = 0"],
    (FLOW, "x(1) = x_0; x'(1) = x_1"): [r"x(1.0) = x_0, \dot x(1) = x_1"],
    (FLOW, "x(1/2) = u; x'(1/2) = -2*grad f(u)"): [r"x(0.5) = u, \dot x(1/2) = -2\nabla f(u)"],
    (FLOW, "x(t_0) = x_0; x'(t_0) = x_0_prime"): [
        r"x(t_0) = x_0, \dot x(t_0) = \dot x_0",
        r"x_{t_0} = x_0, \dot x_{t_0} = x_0'",
    ],
    (FLOW, "x'(0) = -grad f(x(0))"): [r"\dot x(0) = -\nabla f(x_0)"],
    (FLOW, "x(0) = (1, 1/2); x'(0) = -1"): ["x(0) = [1, 0.5]^T, x'(0) = -1"],
    (FLOW, "x(1) = x_start"): ["x(1) in R^d"],
    (SDE, "X(0) = x; V(0) = X(0)"): ["X_0 = x, V_0 = X_0"],
    (STEP, "x[-1] = x[0]"): ["x_{-1} = x_0", "x₋₁ = x₀", "x^{-1} = x^0", "x^{(-1)} = x^{(0)}", "x(-1) = x0 in R^n"],
    (STEP, "x[1] = x[0]"): ["x_1 = x_0", "x^1 = x^0"],
    (STEP, "x[0] = x[-1]; x[0] = v; x[0] in C"): [r"x_0 = x_{-1} = v \in C"],
    (STEP, "y[0] = x[0]; x[0] in C"): ["y_0 = x_0, x_0 ∈ C"],
    (STEP, "x[1] = x[0] - grad f(x[0])"): [r"x_1 = x_0 - \nabla f(x_0)"],
}


@pytest.mark.parametrize(("case", "start"), [(case, start) for case, starts in STARTS.items() for start in starts])
def test_a_start_is_read_as_people_type_it(case, start):
    equations, plain = case
    problem = read(equations, start)
    assert write_problem(problem)["dynamics"] == f"{equations}; {plain}"
    assert not problem.unused


def test_the_tree_of_a_start():
    before, first = (At(Variable("state", "x", 0), Value(fmpq(index))) for index in (-1, 0))
    assert read(STEP, "x[-1] = x[0]").initial == (Relation(before, "=", first),)


def test_parameters_in_a_start_are_used():
    written = write_problem(read(FLOW, "x(t_0) = (a, 1), x'(t_0) = c*v, t_0 = 2", params={"a": 1, "c": 3}))
    assert written["params"] == {"a": "1", "c": "3", "t_0": "2"}


def test_what_cannot_bind_is_shown_as_unused():
    problem = read(SDE, "X_0 in dom f, B_0 = 0, t > 0")
    assert (problem.initial, problem.unused) == ((), ("X_0 in dom f", "B_0 = 0", "t > 0"))


@pytest.mark.parametrize(
    ("equations", "start", "words"),
    [
        (STEP, "x[0] = x[k]", "no fixed time"),
        (STEP, "x[1/2] = x[0]", "whole number"),
        (STEP, "x[-99] = x[0]", "limit"),
        (STEP, "x[0] = c*x[-1]", "'c' has no value"),
        (STEP, "x[0] = x[-1]/c", "'c' has no value"),
        (STEP, "x[0] = (x[-1], 0)", "must hold numbers"),
        (FLOW, "x(0) = v > 0", "relative_to"),
        (FLOW, "x(0) = h(v)", "no assumption"),
        ("x' = -A(x) - x'(0)", "", "anchor"),
        ("x' = -A(x) - x (2)", "", "ambiguous"),
        ("x[k+1] = x[k] - A(x[k]) + x[-1]", "x[-1] = x[0]", "anchor"),
        ("x_{k+1} = x_k - a_{-1} A(x_k)", "a = 2", "ambiguous"),
    ],
)
def test_a_bad_start_is_refused(equations, start, words):
    with pytest.raises(ProblemError, match=words):
        read(equations, start)


HALPERN = "x[k+1] = x_0[k]/(k + 2) + x[k] - A(x[k]); x_0[k+1] = x_0[k]"
ANCHORED = "x' = -A(x) - (x - x_0)/t; x_0' = 0"


@pytest.mark.parametrize(
    ("typed", "plain"),
    [
        ("x[k+1] = x[0]/(k + 2) + x[k] - A(x[k])", f"{HALPERN}; x_0[0] = x[0]"),
        (r"x_{k+1} = \frac{x_0}{k+2} + x_k - Ax_k, x_0 \in \mathbb{R}^d", f"{HALPERN}; x_0[0] = x[0]"),
        ("x^{k+1} = x^0/(k + 2) + x^k - A(x^k)", f"{HALPERN}; x_0[0] = x[0]"),
        ("x_{k+1} = x_1/(k + 2) + x_k - A(x_k), x_1 = v", f"{HALPERN}; x[1] = v; x_0[1] = x[1]"),
        ("x' = -A(x) - (x - x(0))/t", f"{ANCHORED}; x_0(0) = x(0)"),
        ("x' = -A(x) - (x - x_0)/t", f"{ANCHORED}; x_0(0) = x(0)"),
        ("x' = -A(x) - (x - x_0)/t; x(1) = x_0", f"{ANCHORED}; x(1) = x_0(1)"),
        ("x' = -A(x) - (x - x(1))/t; x(1) = x_0", f"{ANCHORED}; x(1) = x_0(1)"),
    ],
)
def test_an_anchor_is_a_state_that_stays_at_the_start(typed, plain):
    assert write_problem(read(typed))["dynamics"] == plain


def test_an_arbitrary_velocity_is_not_that_of_the_anchor():
    written = write_problem(read(r"\ddot x = -A(x) - (x - x_0)/t, x(1) = x_0, \dot x(1) = \dot x_0"))
    assert written["dynamics"].endswith("x_0' = 0; x(1) = x_0(1); x'(1) = x_0_prime")


@pytest.mark.parametrize("anchor", ["x[0]", "x_0", "x_0[k]"])
def test_a_lyapunov_function_may_hold_the_anchor(anchor):
    problem = read("x[k+1] = x[0]/(k + 2) + x[k] - A(x[k])", lyapunov=f"<A(x), x - {anchor}>")
    assert write_problem(problem)["lyapunov"] == "<A(x[k]), x[k] - x_0[k]>"


def test_an_anchor_that_only_a_goal_holds_is_a_state_too():
    written = write_problem(read("x' = -A(x)", measure="|x - x(0)|^2"))
    assert written["dynamics"] == "x' = -A(x); x_0' = 0; x_0(0) = x(0)"


@pytest.mark.parametrize(
    ("equations", "start", "typed", "plain"),
    [
        (STEP, "", r"\|x_0 - x^\star\|^2", "|x[0] - x*|^2"),
        (STEP, "", "f(x^0) - f(x*) + |x - x_{-1}|^2", "f(x[0]) - f* + |x[k] - x[-1]|^2"),
        (FLOW, "", r"f(x_0) - f^* + \|\dot x(0)\|^2", "f(x(0)) - f* + |x'(0)|^2"),
        (FLOW, "x(1) = x_0", "f(x(1)) - f* + 2*|x_0 - x*|^2", "f(x(1)) - f* + 2*|x_0 - x*|^2"),
    ],
)
def test_relative_to_is_a_measure_at_the_start(equations, start, typed, plain):
    assert write_problem(read(equations, start, relative_to=typed))["relative_to"] == plain


def test_two_stages():
    problem = read(FLOW, lyapunov="V = t^2*(f(x) - f*); W = |x'|^2")
    assert write_problem(problem)["lyapunov"] == "t^2*(f(x) - f*); |x'|^2"
    assert read(FLOW, lyapunov="|x'|^2;").second is None
    with pytest.raises(ProblemError, match="at most two"):
        read(FLOW, lyapunov="f(x); f(x); f(x)")
