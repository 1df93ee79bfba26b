"""The one form in which a semidefinite program is handed to a solver, and in which its answer comes back."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from lyapcert.sdp.cone import Array, Cone
from lyapcert.sdp.tolerances import SOLVER_ERROR


class Conic(NamedTuple):
    """Minimise cost @ x such that offset + x @ matrix is in the cone. The rows of the matrix are independent."""

    cost: Array
    matrix: Array
    offset: Array
    cone: Cone
    accuracy: float = SOLVER_ERROR
    """A solver may stop once the least cost is known to this share of its size."""


class Solution(NamedTuple):
    """A guess at the best x, and at the dual z in the cone with matrix @ z = cost."""

    point: Array
    dual: Array


Solve = Callable[[Conic], Solution | None]
"""A solver. None means that it failed or found the program infeasible, and proves nothing."""


def finite_solution(point: Any, dual: Any) -> Solution | None:
    """The solution with these entries, unless one is not finite."""
    solution = Solution(np.asarray(point, float), np.asarray(dual, float))
    return solution if np.isfinite(solution.point).all() and np.isfinite(solution.dual).all() else None
