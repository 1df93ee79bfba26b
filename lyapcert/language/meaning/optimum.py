"""f(x*) as f*, where the two are provably the same.

x* is the equilibrium of the state x, and f* the value at the solution. They differ in Douglas-Rachford splitting, for
example, whose solution is prox(f, x*). The model evaluates f(x*) rightly, so a doubtful one is left as it is.
"""

from __future__ import annotations

from dataclasses import replace

from lyapcert.errors import ProblemError
from lyapcert.exact.budget import Unsupported, metered
from lyapcert.model.basis import SOLUTION
from lyapcert.model.clock import CLOCKS
from lyapcert.model.equilibrium import equilibrium
from lyapcert.model.forms import unit_vector
from lyapcert.model.syntax import Call, Node, Problem, Symbol, Variable, rewritten, walk

_AT_X = (Symbol("equilibrium", "x"),)


def optimal_value(node: Node) -> Node | None:
    """f* if the node is f(x*), and otherwise None."""
    if isinstance(node, Call) and node.kind == "value" and node.arguments == _AT_X:
        return Symbol("optimum", node.name, place=node.place)
    return None


def with_optimal_values(problem: Problem) -> Problem:
    """The problem with f* for each f(x*) in its goals, if x rests at the solution."""
    goals = problem.measure, problem.lyapunov, problem.second, problem.relative_to
    if not any(map(optimal_value, walk(*filter(None, goals)))) or not _x_rests_at_solution(problem):
        return problem
    measure, lyapunov, second, relative_to = (goal and rewritten(goal, optimal_value) for goal in goals)
    return replace(problem, measure=measure, lyapunov=lyapunov, second=second, relative_to=relative_to)


def _x_rests_at_solution(problem: Problem) -> bool:
    nodes = walk(*problem.equations)
    calls = [node for node in nodes if isinstance(node, Call)]
    states = list(dict.fromkeys(node.name for node in nodes if isinstance(node, Variable) and node.role != "noise"))
    # The solution is by definition where the gradients are taken at rest, and is called x* if no state is x.
    points = [call.arguments[0] for call in calls if call.kind in ("gradient", "operator")]
    orders = [point.order for point in points if isinstance(point, Variable) and point.name == "x"]
    if "x" not in states or not all(map(CLOCKS[problem.clock].vanishes_at_rest, orders)):
        return True
    if problem.region or not calls:
        return False
    try:
        with metered():
            rest = equilibrium(problem, {}, list(dict.fromkeys(call.name for call in calls)), states)
    except (ProblemError, Unsupported):
        # The model refuses these values too. A sweep may still name its file after them, so keep the usual spelling.
        return True
    return rest.states["x"] == unit_vector(SOLUTION)
