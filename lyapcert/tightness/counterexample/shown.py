"""A counterexample as it is shown: the inequality that fails, and named vectors and values."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from lyapcert.checker.ceiling import DualPoint

Inequality = Literal["lower bound", "decrease", "noise", "classical"]

SIDE_DIGITS = 6, 10, 15
"""The sides of the inequality get the first of these that tells them apart."""


@dataclass(frozen=True)
class Counterexample:
    """Values that satisfy the facts of the problem, exactly, and on which V fails one of its inequalities."""

    inequality: Inequality
    statement: str
    """The inequality that fails, as text."""
    clock: str
    time: float | None
    """None if nothing depends on time."""
    vectors: Mapping[str, tuple[float, ...]]
    values: Mapping[str, float]
    sides: Mapping[str, float]
    """What the inequality compares, on these values."""
    exact: DualPoint
    """The exact inner products and values."""
    attained: bool
    """Whether functions of the class are known to take these values. If not, the facts may just be too weak."""
    remark: str = ""

    def __str__(self) -> str:
        when = "" if self.time is None else f" at {self.clock} = {self.time:g}"
        lines = [f"    {name} = {_coordinates(vector)}" for name, vector in self.vectors.items()]
        lines += [f"    {name} = {value:.9g}" for name, value in self.values.items()]
        if self.inequality == "classical":
            parts = [f"The given V fails {self.statement}{when}. These values", *lines, f"give {self._sides()}."]
        elif self.attained:
            parts = [f"The given V fails {self.statement}{when}. The facts allow", *lines, f"where {self._sides()}."]
        else:
            parts = [f"The facts do not prove {self.statement}{when}. They allow", *lines, f"where {self._sides()}."]
            parts.append("No function of the class need take these values, as the facts may not interpolate it here.")
        return "\n".join([*parts, self.remark]).strip()

    def _sides(self) -> str:
        distinct = (n for n in SIDE_DIGITS if len({f"{x:.{n}g}" for x in self.sides.values()}) == len(self.sides))
        digits = next(distinct, SIDE_DIGITS[-1])
        return " and ".join(f"{name} = {value:.{digits}g}" for name, value in self.sides.items())


def _coordinates(vector: Sequence[float]) -> str:
    listed = ", ".join(f"{x:.9g}" for x in vector)
    return listed if len(vector) == 1 else f"({listed})"
