"""Conic solvers behind one small interface. Whatever they return is a guess, to be checked exactly."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lyapcert.errors import ProblemError

Array = NDArray[Any]

DEFAULT = "clarabel"
"""The solver that is used unless another is named."""


class Conic(NamedTuple):
    """Minimise cost.x such that offset - matrix x is zeros, then nonnegative numbers, then semidefinite blocks.

    A block is its upper triangle by columns, with sqrt(2) on the entries off the diagonal.
    """

    cost: Array
    matrix: Array
    offset: Array
    zeros: int
    signs: int
    blocks: Sequence[int]


class Solution(NamedTuple):
    point: Array
    dual: Array


Backend = Callable[[Conic], Solution | None]


@cache
def triangle(size: int) -> tuple[Array, Array, Array]:
    """The row, column and factor of each entry of a packed block."""
    columns, rows = np.tril_indices(size)
    return rows, columns, np.where(rows == columns, 1.0, np.sqrt(2.0))


def unpacked(vector: Array, size: int) -> Array:
    rows, columns, factors = triangle(size)
    matrix = np.empty((size, size))
    matrix[rows, columns] = matrix[columns, rows] = vector / factors
    return matrix


class _Columns(NamedTuple):
    """All that Clarabel reads of a CSC matrix, at a third of SciPy's cost."""

    shape: tuple[int, ...]
    indptr: list[int]
    indices: list[int]
    data: list[float]
    has_canonical_format: bool = True


def _finite(point: Any, dual: Any) -> Solution | None:
    solution = Solution(np.asarray(point, float), np.asarray(dual, float))
    return solution if np.isfinite(solution.point).all() and np.isfinite(solution.dual).all() else None


def clarabel_backend(problem: Conic) -> Solution | None:
    import clarabel

    if not (np.isfinite(problem.matrix).all() and np.isfinite(problem.cost).all()):
        return None
    settings = clarabel.DefaultSettings()
    settings.verbose = settings.presolve_enable = settings.chordal_decomposition_enable = False
    # The data comes balanced. With its own scaling on top, Clarabel fails at the first step on larger blocks.
    settings.equilibrate_enable = False
    settings.iterative_refinement_enable = False
    settings.static_regularization_constant = 1e-7
    settings.tol_gap_abs = settings.tol_gap_rel = settings.tol_feas = 1e-9
    settings.max_iter, settings.max_threads, settings.direct_solve_method = 60, 1, "qdldl"
    count = len(problem.cost)
    columns, rows = np.nonzero(problem.matrix.T)
    starts = np.searchsorted(columns, np.arange(count + 1))
    matrix = _Columns(problem.matrix.shape, starts.tolist(), rows.tolist(), problem.matrix[rows, columns].tolist())
    cones = [clarabel.ZeroConeT(problem.zeros), clarabel.NonnegativeConeT(problem.signs)]
    cones += map(clarabel.PSDTriangleConeT, problem.blocks)
    quadratic = _Columns((count, count), [0] * (count + 1), [], [])
    try:
        found = clarabel.DefaultSolver(
            quadratic, problem.cost.tolist(), matrix, problem.offset.tolist(), cones, settings
        ).solve()
    except BaseException as error:
        if type(error).__name__ != "PanicException":
            raise
        return None
    return None if "Infeasible" in str(found.status) else _finite(found.x, found.z)


def scs_backend(problem: Conic) -> Solution | None:
    import scs
    from scipy.sparse import csc_matrix

    order = list(range(problem.zeros + problem.signs))
    for size in problem.blocks:
        rows, columns, _ = triangle(size)
        order += (len(order) + np.lexsort((columns, rows))).tolist()
    data = {"A": csc_matrix(problem.matrix[order]), "b": problem.offset[order], "c": problem.cost}
    cones = {"z": problem.zeros, "l": problem.signs, "s": list(problem.blocks)}
    found = scs.solve(data, cones, verbose=False, eps_abs=1e-9, eps_rel=1e-9, max_iters=20_000)
    return _finite(found["x"], found["y"][np.argsort(order)])


def cvxpy_backend(solver: str, problem: Conic) -> Solution | None:
    import cvxpy

    point = cvxpy.Variable(len(problem.cost))
    slack = problem.offset - problem.matrix @ point
    end = problem.zeros + problem.signs
    constraints = [-slack[: problem.zeros] == 0] if problem.zeros else []
    constraints += [slack[problem.zeros : end] >= 0] if problem.signs else []
    for size in problem.blocks:
        length = size * (size + 1) // 2
        spread = np.array([unpacked(unit, size).ravel() for unit in np.eye(length)]).T
        constraints.append(cvxpy.reshape(spread @ slack[end : end + length], (size, size), order="C") >> 0)
        end += length
    # The steps of Problem.solve, without its warning about inaccuracy, which the exact check makes moot.
    program = cvxpy.Problem(cvxpy.Minimize(problem.cost @ point), constraints)
    try:
        data, chain, inverse = program.get_problem_data(solver, solver_opts={})
        found = chain.invert(chain.solve_via_data(program, data), inverse)
    except cvxpy.SolverError:
        return None
    if found.status not in cvxpy.settings.SOLUTION_PRESENT or not found.dual_vars:
        return None
    program.unpack(found)
    duals = [np.asarray(constraint.dual_value) for constraint in constraints]
    return _finite(point.value, np.concatenate([packed(dual) if dual.ndim == 2 else dual.ravel() for dual in duals]))


def packed(matrices: Array) -> Array:
    """The last two axes as one packed block."""
    rows, columns, factors = triangle(matrices.shape[-1])
    return matrices[..., rows, columns] * factors


def backend(name: str | None) -> Backend:
    """ "clarabel", "scs" or "cvxpy:NAME"."""
    kind, _, solver = (part.strip().lower() for part in str("clarabel" if name is None else name).partition(":"))
    if kind == "cvxpy":
        import cvxpy

        if solver.upper() not in (installed := cvxpy.installed_solvers()):
            raise ProblemError(f"cvxpy has no solver {solver.upper()!r}", remedy=f"It has {', '.join(installed)}.")
        return partial(cvxpy_backend, solver.upper())
    if solver or kind not in ("clarabel", "scs"):
        raise ProblemError(f"there is no solver {name!r}", remedy="Choose clarabel, scs or cvxpy:NAME.")
    return clarabel_backend if kind == "clarabel" else scs_backend
