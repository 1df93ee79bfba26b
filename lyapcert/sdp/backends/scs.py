"""SCS, called directly."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import scs
from scipy.sparse import csc_matrix

from lyapcert.sdp.conic import Conic, Solution, finite_solution
from lyapcert.sdp.tolerances import SOLVER_ERROR

OPTIONS = {"eps_abs": SOLVER_ERROR, "eps_rel": SOLVER_ERROR, "max_iters": 20_000}
"""Its own tolerances are far too loose for a margin. Past this many steps it seldom gains another digit."""


def pass_on_interrupt(answer: Mapping[str, Any]) -> None:
    """SCS catches Ctrl-C itself, and reports it as a status."""
    if answer["info"]["status_val"] == scs.SIGINT:
        raise KeyboardInterrupt


def solve(problem: Conic) -> Solution | None:
    """SCS's answer. It packs the upper triangle of a block by rows, where a `Conic` has it by columns."""
    cone = problem.cone
    by_rows = (place[np.triu_indices(size)] for place, size in zip(cone.place, cone.sizes, strict=True))
    order = np.concatenate([np.arange(cone.signs), *by_rows])
    data = {"A": csc_matrix(-problem.matrix.T[order]), "b": problem.offset[order], "c": problem.cost}
    answer = scs.solve(data, {"l": cone.signs, "s": list(cone.sizes)}, verbose=False, **OPTIONS)
    pass_on_interrupt(answer)
    return finite_solution(answer["x"], answer["y"][np.argsort(order)])
