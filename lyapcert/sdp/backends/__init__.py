"""Solvers behind one small interface. Whatever they return is a guess, to be checked exactly."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from importlib import import_module

from lyapcert.errors import ProblemError
from lyapcert.sdp import path, selfdual
from lyapcert.sdp.bisection import bracket
from lyapcert.sdp.cone import Array
from lyapcert.sdp.conic import Solve
from lyapcert.sdp.pencil import FloatPencil, Iterate

__all__ = ["DEFAULT", "Array", "Backend", "backend"]

DEFAULT = "path"
"""The solver that is used unless another is named."""


@dataclass(frozen=True)
class Backend:
    """Solves a semidefinite program, and maximises the rate of a pencil by solving one at each of several rates."""

    solve: Solve

    def maximise_rate(self, pencil: FloatPencil, start: Iterate, upper: float, accuracy: float) -> Iterator[Iterate]:
        """Strictly feasible points after `start`, whose rates tend to the greatest below `upper`."""
        return bracket(self.solve, pencil, start, upper, accuracy)


class PathBackend(Backend):
    """The package's own interior-point method, in which the rate is an unknown."""

    def maximise_rate(self, pencil: FloatPencil, start: Iterate, upper: float, accuracy: float) -> Iterator[Iterate]:
        """The path keeps its iterates feasible, which it cannot do under equalities that depend on the rate."""
        if pencil.equalities.size:
            return super().maximise_rate(pencil, start, upper, accuracy)
        return path.follow(pencil, start, upper, accuracy)


def backend(name: str | None = None) -> Backend:
    """The solver called "path", "clarabel", "scs" or "cvxpy:NAME". Only then is its library loaded."""
    kind, _, solver = (part.strip().lower() for part in str(DEFAULT if name is None else name).partition(":"))
    if kind == "cvxpy":
        adapter = import_module(f"{__name__}.cvxpy")
        return Backend(partial(adapter.solve, adapter.semidefinite_solver(solver.upper())))
    if solver or kind not in ("path", "clarabel", "scs"):
        raise ProblemError(f"there is no solver {name!r}", remedy="Choose path, clarabel, scs or cvxpy:NAME.")
    return PathBackend(selfdual.solve) if kind == "path" else Backend(import_module(f"{__name__}.{kind}").solve)
