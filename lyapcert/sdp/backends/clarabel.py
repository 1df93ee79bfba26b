"""Clarabel, called directly."""

from threading import Event
from typing import Any, NamedTuple

import clarabel
import numpy as np

from lyapcert.sdp.conic import Conic, Solution, finite_solution
from lyapcert.sdp.dense import interruptibly
from lyapcert.sdp.tolerances import SOLVER_ERROR

_REGULARISATION = 1e-7
"""Without iterative refinement, the default of 1e-8 lets the factorisation fail on singular blocks."""
_MOST_STEPS = 60
"""A program that needs more has no interior, and its last point is as good a guess."""
_BRIEF = 20_000
"""A program with fewer coefficients is solved well within a second, so Ctrl-C can wait for it."""


class _Columns(NamedTuple):
    """All that Clarabel reads of a CSC matrix, at a third of SciPy's cost."""

    shape: tuple[int, ...]
    indptr: list[int]
    indices: list[int]
    data: list[float]
    has_canonical_format: bool = True


def _settings() -> Any:
    settings = clarabel.DefaultSettings()
    settings.verbose = settings.presolve_enable = settings.chordal_decomposition_enable = False
    # The data comes balanced. With its own scaling on top, Clarabel fails at the first step on larger blocks.
    settings.equilibrate_enable = settings.iterative_refinement_enable = False
    settings.static_regularization_constant = _REGULARISATION
    settings.tol_gap_abs = settings.tol_gap_rel = settings.tol_feas = SOLVER_ERROR
    settings.max_iter, settings.max_threads, settings.direct_solve_method = _MOST_STEPS, 1, "qdldl"
    return settings


def _until_interrupted(solver: Any) -> Any:
    """After Ctrl-C, the solver is told to stop at the end of its step."""
    stop = Event()
    solver.set_termination_callback(lambda _: stop.is_set())
    try:
        return interruptibly(solver.solve, abandon=True)
    finally:
        stop.set()


def solve(problem: Conic) -> Solution | None:
    """Clarabel's answer. A panic, which is no Exception, counts as a failure."""
    if not (np.isfinite(problem.matrix).all() and np.isfinite(problem.cost).all()):
        return None
    count, cone = len(problem.cost), problem.cone
    columns, rows = np.nonzero(problem.matrix)
    starts, values = np.searchsorted(columns, np.arange(count + 1)), -problem.matrix[columns, rows]
    matrix = _Columns((cone.length, count), starts.tolist(), rows.tolist(), values.tolist())
    cones = [clarabel.NonnegativeConeT(cone.signs), *map(clarabel.PSDTriangleConeT, cone.sizes)]
    quadratic = _Columns((count, count), [0] * (count + 1), [], [])
    try:
        solver = clarabel.DefaultSolver(
            quadratic, problem.cost.tolist(), matrix, problem.offset.tolist(), cones, _settings()
        )
        found = solver.solve() if problem.matrix.size < _BRIEF else _until_interrupted(solver)
    except BaseException as error:
        if type(error).__name__ != "PanicException":
            raise
        return None
    return None if "Infeasible" in str(found.status) else finite_solution(found.x, found.z)
