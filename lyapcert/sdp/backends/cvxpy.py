"""Any solver of semidefinite programs that cvxpy has."""

from functools import cache
from typing import Any

import cvxpy
import numpy as np

from lyapcert.errors import ProblemError
from lyapcert.sdp.backends import scs
from lyapcert.sdp.conic import Conic, Solution, finite_solution
from lyapcert.sdp.tolerances import SOLVER_ERROR

_OPTIONS: dict[str, dict[str, Any]] = {
    "SCS": scs.OPTIONS,
    "CLARABEL": dict.fromkeys(("tol_gap_abs", "tol_gap_rel", "tol_feas"), SOLVER_ERROR),
    "CVXOPT": dict.fromkeys(("abstol", "reltol", "feastol"), SOLVER_ERROR),
    "COSMO": dict.fromkeys(("eps_abs", "eps_rel"), SOLVER_ERROR),
    "SDPA": dict.fromkeys(("epsilonStar", "epsilonDash"), SOLVER_ERROR),
}
"""The solvers whose own tolerances would hide a thin margin, and their names for them."""


@cache
def _has_semidefinite_cone(solver: str) -> bool:
    matrix = cvxpy.Variable((3, 3), symmetric=True)
    try:
        cvxpy.Problem(cvxpy.Minimize(cvxpy.trace(matrix)), [matrix >> 0]).get_problem_data(solver, solver_opts={})
    except cvxpy.SolverError:
        return False
    return True


def semidefinite_solver(solver: str) -> str:
    """The name, if cvxpy has such a solver and it takes semidefinite programs. Otherwise a ProblemError."""
    installed = cvxpy.installed_solvers()
    if solver in installed and _has_semidefinite_cone(solver):
        return solver
    cause = f"cvxpy has no solver {solver!r}"
    if solver in installed:
        cause = f"the solver {solver} cannot solve semidefinite programs, which the search needs"
    raise ProblemError(cause, remedy=f"Choose from {', '.join(filter(_has_semidefinite_cone, installed))}.")


def solve(solver: str, problem: Conic) -> Solution | None:
    """The answer of the named solver."""
    cone, point = problem.cone, cvxpy.Variable(len(problem.cost))
    table = np.vstack([problem.matrix, problem.offset])
    signs = [point @ table[:-1, : cone.signs] + table[-1, : cone.signs] >= 0] if cone.signs else []
    blocks = []
    for stack, size in zip(cone.matrices(table).swapaxes(0, 1), cone.sizes, strict=True):
        flat = stack[:, :size, :size].reshape(len(table), -1)
        blocks.append(cvxpy.reshape(point @ flat[:-1] + flat[-1], (size, size), order="C") >> 0)
    # The steps of Problem.solve, without its warning about inaccuracy, which the exact check makes moot.
    program, options = cvxpy.Problem(cvxpy.Minimize(problem.cost @ point), signs + blocks), _OPTIONS.get(solver, {})
    try:
        data, chain, inverse = program.get_problem_data(solver, solver_opts=dict(options))
        answer = chain.solve_via_data(program, data, solver_opts=dict(options))
        if solver == "SCS":
            scs.pass_on_interrupt(answer)
        found = chain.invert(answer, inverse)
    except cvxpy.SolverError:
        return None
    if found.status not in cvxpy.settings.SOLUTION_PRESENT or not found.dual_vars:
        return None
    program.unpack(found)
    duals = np.zeros(cone.place.shape)
    for dual, block, size in zip(duals, blocks, cone.sizes, strict=True):
        dual[:size, :size] = block.dual_value
    return finite_solution(point.value, cone.packed(np.ravel([sign.dual_value for sign in signs]), duals))
