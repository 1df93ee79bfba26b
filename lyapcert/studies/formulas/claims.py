"""A rate that the user claims for a whole range: its value on each piece, and the search for a point where it fails."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from lyapcert.errors import ProblemError
from lyapcert.exact.rounding import float_above
from lyapcert.exact.scalars import Scalar, is_constant, sign, to_float
from lyapcert.model.arithmetic import Arithmetic
from lyapcert.model.printing import show
from lyapcert.model.syntax import Node, Operation, Problem, Symbol
from lyapcert.sdp.backends import Backend
from lyapcert.search.driver import estimated_merit, search
from lyapcert.studies.formulas.boundaries import Part
from lyapcert.studies.formulas.local import Values
from lyapcert.studies.simulate.slow_solutions import slow_solution
from lyapcert.tightness.ceiling.search import ceiling

_CLEARLY_LESS = 1 - 1e-4
"""An estimate of the best rate must fall below this share of the claim before a proof of failure is sought."""
_MOST_SUSPECTS = 3
"""The points at which the claim misses by most are the likeliest to have a ceiling below it."""


@dataclass(frozen=True)
class ClaimedRate:
    """The formula as typed. A proof is sought at this very rate or, if `from_best`, at the best one and weakened."""

    tree: Node
    from_best: bool = False

    def value(self, problem: Problem, symbols: Mapping[str, Scalar]) -> Scalar:
        """The rate, with these numbers or formulas for the parameters that range."""
        return Arithmetic(dict(problem.params), symbols).scalar(self.tree)

    def text(self, problem: Problem) -> str:
        """The formula as a certificate holds it, which names only the parameters that range."""
        return show(_inlined(self.tree, dict(problem.params)), problem.clock)

    def at(self, part: Part, values: Values) -> Scalar:
        """The rate at one point. Raises ProblemError unless it is a positive number there."""
        problem = part.problem()
        place = f"at {part.describe(values)} in the range"
        try:
            rate = self.value(problem, values)
        except ProblemError as error:
            raise ProblemError(f"in the rate: {error.cause}, {place}", error.place, error.remedy) from None
        if not is_constant(rate):
            raise ProblemError(f"the rate cannot depend on {problem.clock}", None, "Give a formula in the parameters.")
        if sign(rate) <= 0:
            remedy = "Narrow the range, or leave the rate out to search for the best."
            raise ProblemError(f"the rate must be positive, but is {to_float(rate):.6g} {place}", None, remedy)
        return rate

    def failure(self, part: Part, points: Iterable[Values], backend: Backend) -> str | None:
        """A point at which a checked ceiling lies below the claim, in words. None if none of these is shown to be."""
        shares = [
            (estimated_merit(part.system_at(values), backend).rate / to_float(self.at(part, values)), values)
            for values in points
        ]
        suspects = [values for share, values in sorted(shares, key=lambda pair: pair[0]) if share < _CLEARLY_LESS]
        return next(
            filter(None, (self._refuted_at(part, values, backend) for values in suspects[:_MOST_SUSPECTS])), None
        )

    def _refuted_at(self, part: Part, values: Values, backend: Backend) -> str | None:
        """A ceiling speaks only of the family of V. The claim is false if a function of the class is slower too."""
        system, rate = part.system_at(values), self.at(part, values)
        if search(system, backend, rate).theorem:  # in a slower kind of decay
            return None
        theorem = search(system, backend).theorem
        if (limit := ceiling(system, backend, theorem)) is None or limit.rate >= rate:
            return None
        words = (
            f"at {part.describe(values, exactly=True)} the claimed rate is {to_float(rate):.6g}, and no V of this "
            f"family proves {limit.excludes(_rounded_up(limit.rate, rate))}. That was checked in exact arithmetic"
        )
        slow = slow_solution(system, limit.decay, theorem)
        if slow is not None and slow.rate < _CLEARLY_LESS * to_float(rate):
            pace = f"the {limit.decay} rate is {float(slow.rate):.6g}" if slow.rate > 0 else "there is no decay"
            words += f". The claim is false there: on some function of the class, {pace}"
        return words


def _inlined(node: Node, values: Mapping[str, Node]) -> Node:
    """The tree with each parameter that has a value replaced by it."""
    if isinstance(node, Operation):
        return replace(node, operands=tuple(_inlined(operand, values) for operand in node.operands))
    return _inlined(values[node.name], values) if isinstance(node, Symbol) and node.name in values else node


def _rounded_up(x: Scalar, below: Scalar) -> str:
    """A short decimal that is at least x and, if floats can tell them apart, less than the other number."""
    least = float_above(x)
    decimals = (f"{least * (1 + nudge):.{digits}g}" for digits in (6, 10) for nudge in (0, 10.0 ** (1 - digits)))
    return next((decimal for decimal in decimals if least <= float(decimal) < to_float(below)), repr(least))
