"""One piece of a theorem for a range: from the theorem at a sample point to a proof in formulas, and where it holds."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from flint import fmpq

from lyapcert.certificate import read_conditions, write_argument
from lyapcert.checker.kernel import Theorem
from lyapcert.checker.regions import Region
from lyapcert.checker.rules.power import PowerClaim
from lyapcert.errors import CertificateError, ProblemError
from lyapcert.exact.budget import metered
from lyapcert.exact.linear import ONE, Combination
from lyapcert.exact.scalars import Scalar, text, to_float
from lyapcert.language import read_scalar
from lyapcert.model.syntax import Node, Relation
from lyapcert.model.system import System
from lyapcert.sdp.backends import Backend
from lyapcert.sdp.lmi import Lmi
from lyapcert.sdp.recognition import complexity, decimal
from lyapcert.search.driver import search
from lyapcert.search.linearised import extreme_quadratics, slow_null_vectors
from lyapcert.search.lmi import Argument
from lyapcert.search.lojasiewicz.strategy import LojasiewiczStrategy
from lyapcert.search.strategy import OUT_OF_RANGE, Task
from lyapcert.studies.formulas.boundaries import Part
from lyapcert.studies.formulas.claims import ClaimedRate
from lyapcert.studies.formulas.conditions import conditions_of
from lyapcert.studies.formulas.local import LocalDomain, SamplePoint, Values
from lyapcert.studies.formulas.pencils import pencil
from lyapcert.studies.formulas.rates import rate_equation
from lyapcert.studies.formulas.scaling import Units
from lyapcert.studies.formulas.solving import FormulaSolver
from lyapcert.studies.formulas.starts import far_points, moving_start
from lyapcert.studies.formulas.tangents import by_tangent
from lyapcert.studies.formulas.templates import Template, templates

FAILURES = (*OUT_OF_RANGE, ProblemError, CertificateError)
"""How an attempt in formulas ends if they grow too large, a sign is not fixed, or the checker refuses."""
CONCESSION = fmpq(999, 1000)
"""The share of the best rate that is proved where that rate is a supremum which no V attains."""
MOST_WORK = 6_000_000
"""The budget of exact work from one sample point, which is some seconds."""
_MOST_CONCESSIONS = 2
"""Below the best rate there is room, so if the narrowest templates fail, it is not for lack of terms."""
_JUST_BELOW, _RATE_DIGITS = 1 - 3e-11, 13
"""The symbol for the rate stands just below the sample's rate, where the pivots that vanish at it do not yet."""
_SIMPLE_RATE = 100
"""A rate whose numerator times denominator is below this is no accident of the sample, and may hold all over."""
_LONG_RATE, _SHORT_DIGITS, _SHORTENED = 10**12, 6, 1 - 5e-6
"""A rate that is a long decimal would lengthen every formula of a rescaled proof, so it is cut to six digits."""


@dataclass(frozen=True)
class Piece:
    """A proof in formulas as a certificate holds it, its conditions, and whether it proves less than the best rate."""

    where: list[str]
    argument: dict[str, Any]
    is_conceded: bool = False

    def conditions(self, region: Region) -> list[Relation]:
        """The conditions as trees."""
        return read_conditions(region.problem, self.where)

    def rate(self, region: Region) -> Node:
        """The rate as a tree."""
        return read_scalar(self.argument["rate"], region.problem.clock, frozenset(region.names))


class _Attempt(NamedTuple):
    template: Template
    rate: Scalar
    lmi: Lmi
    is_conceded: bool


class _Solution(NamedTuple):
    values: Combination
    argument: Argument


class PieceSearch:
    """The search for a piece around `points[0]`, where `sample` is the theorem. It should serve the other points too.

    Afterwards `rate` is the formula that a proof was sought for, if there is one, and `obstacle` says what kept the
    proof away. With `claimed`, the piece states that rate, whichever was sought.
    """

    def __init__(
        self,
        part: Part,
        points: Sequence[Values],
        sample: Theorem,
        backend: Backend,
        claimed: ClaimedRate | None = None,
    ) -> None:
        self.part, self.points, self.sample, self.backend, self.claimed = part, points, sample, backend, claimed
        rate = decimal(to_float(sample.claim.rate) * _JUST_BELOW, _RATE_DIGITS)
        self.local = LocalDomain(part.domain, points[0], rate)
        self.system = System(part.problem(), self.local.symbols)
        self.wanted = claimed.value(part.problem(), self.local.symbols) if claimed and not claimed.from_best else None
        self.rate: Scalar | None = None
        self.obstacle = f"formulas are not searched for this kind of proof of {sample.claim.decay} decay"

    def by_solving(self, may_concede: bool, budget: int = MOST_WORK) -> Piece | None:
        """A piece at the best rate or, failing that and if it may, at the conceded one."""
        with suppress(*FAILURES), metered(budget):
            if not self.points[0] and self.sample.claim.decay == "polynomial":
                # No parameter is left, so the sample's proof is the piece.
                return self._piece((self.sample.proof, self.sample.claim))
            if isinstance(self.sample.claim, PowerClaim):
                # The search for the power rule is exact, so it runs on formulas as it is.
                for argument in LojasiewiczStrategy(Task(self.system, self.backend, self.wanted)).propose():
                    return self._piece(argument)
            if self.sample.proof.powers:
                self.obstacle = "no formula was found for the tangent to the Lojasiewicz inequality"
                if not self.claimed and all(isinstance(one.exponent, fmpq) for one in self.system.powers.values()):
                    self.obstacle += ". Every rate has a tangent, so you can give a formula for the rate"
                return next(map(self._piece, by_tangent(self.system, self.local, self.wanted)), None)
            return next(filter(None, map(self._solved, self._attempts(may_concede and self.wanted is None))), None)
        return None

    def by_rescaling(self) -> Piece | None:
        """A piece from the theorem with all parameters 1, if they are only a choice of units."""
        with suppress(*FAILURES):
            units = Units(self.system)
            if self.points[0] and (theorem := self._theorem_in_units()):
                return self._piece(units.argument(theorem))
        return None

    def _theorem_in_units(self) -> Theorem | None:
        system = self.part.system_at(dict.fromkeys(self.points[0], ONE))
        if self.claimed and self.wanted is not None:
            return search(system, self.backend, self.claimed.value(system.problem, {})).theorem
        best = search(system, self.backend).theorem
        if best and isinstance(rate := best.claim.rate, fmpq) and complexity(rate) > _LONG_RATE:
            return search(system, self.backend, decimal(to_float(rate) * _SHORTENED, _SHORT_DIGITS)).theorem or best
        return best

    def _piece(self, argument: Argument, is_conceded: bool = False) -> Piece:
        written = write_argument(self.system, *argument)
        if self.claimed and written["decay"] != "finite_time":
            # The checker reads the claim as typed, so the conditions make the proof strong enough for it.
            written["rate"], is_conceded = self.claimed.text(self.system.problem), False
        return Piece(conditions_of(self.part, written, self.points[0]), written, is_conceded)

    def _widest(self, argument: Argument, is_conceded: bool) -> Piece:
        """The piece from the proof's own start or, if that takes no more conditions, from one that is a formula."""
        (proof, claim), piece = argument, self._piece(argument, is_conceded)
        with suppress(*FAILURES):
            if len(piece.where) > len(self.part.equations) and (
                start := moving_start(self.system, argument, self.local)
            ):
                moved = self._piece((proof, replace(claim, start=start)), is_conceded)
                return min(moved, piece, key=lambda one: len(one.where))
        return piece

    def _attempts(self, may_concede: bool) -> Iterator[_Attempt]:
        """Each template at the best rate, and then the first few at the conceded one."""
        pencils = []
        for template in templates(self.system, self.sample, self.local, has_room=self.wanted is not None):
            lmi = pencil(self.system, template, self.local)
            if self.rate is None:
                self.rate = self._best_rate(template, lmi)
            if self.rate is not None:
                yield _Attempt(template, self.rate, self._at_best_rate(template, lmi, self.rate), is_conceded=False)
                if may_concede and template.rate_factor:
                    pencils.append((template, self.rate * CONCESSION, lmi))
        for template, rate, lmi in pencils[:_MOST_CONCESSIONS]:
            yield _Attempt(template, rate, lmi.at(rate), is_conceded=True)

    def _solved(self, attempt: _Attempt) -> Piece | None:
        """Of the attempt's proofs, the first that needs no conditions, or else the one that needs the fewest."""
        self.obstacle = missing = f"no proof of the rate {text(attempt.rate)} was found in formulas"
        pieces: list[Piece] = []
        try:
            for argument in self._arguments(attempt):
                try:
                    pieces.append(self._widest(argument, attempt.is_conceded))
                except CertificateError as refusal:
                    self.obstacle = f"{missing}: {refusal}"
                if pieces and len(pieces[-1].where) == len(self.part.equations):
                    break
        except FAILURES:
            self.obstacle = f"{missing} within the limits of size and work"
        return min(pieces, key=lambda piece: len(piece.where), default=None)

    def _arguments(self, attempt: _Attempt) -> list[Argument]:
        """The solution of the attempt's LMI. A claimed rate leaves room, so there one with a plainer V comes first."""
        template, lmi = attempt.template, attempt.lmi
        if (found := self._solution(attempt)) is None:
            return []
        plainer = None
        if self.wanted is not None and (fixed := template.plainer_v(found.values, self.local)):
            with suppress(*FAILURES):
                plainer = self._solution(attempt._replace(lmi=Lmi(lmi.entries, [*lmi.equalities, *fixed])))
        return [solution.argument for solution in (plainer, found) if solution]

    def _solution(self, attempt: _Attempt) -> _Solution | None:
        template, local = attempt.template, self.local
        places = [*self.points[1:], *far_points(self.part.domain, local, template.origin)]
        others = [SamplePoint(local, x) for x in places]
        solver = FormulaSolver(attempt.lmi, template, local, others, self.backend)
        if not (values := solver.solve()):
            return None
        if template.is_narrowed and not all(point.is_solved(attempt.lmi, values) for point in others):
            return None
        return _Solution(values, template.argument(self.system, values, attempt.rate, [local.point, *solver.others]))

    def _best_rate(self, template: Template, lmi: Lmi) -> Scalar | None:
        if not template.rate_factor:
            return template.claim.rate
        if self.wanted is not None:
            return self.wanted
        self.obstacle = "no formula for the rate was found"
        if (equation := rate_equation(self.system, template, lmi, self.local, self.backend)) is None:
            certified = self.sample.claim.rate
            is_simple = isinstance(certified, fmpq) and complexity(certified) < _SIMPLE_RATE
            return certified if is_simple or not self.points[0] else None
        degree = equation.degrees()[self.local.rate_index]
        self.obstacle = (
            f"the best rate is a root of a polynomial of degree {degree}, and has no formula in square roots"
        )
        return self.local.root(equation, self.local.rate_index)

    def _at_best_rate(self, template: Template, lmi: Lmi, rate: Scalar) -> Lmi:
        """If a quadratic decays at this very rate, its slow solutions are null vectors of the decrease."""
        if template.rate_factor != 1 or self.system.varying:
            return lmi.at(rate)
        return lmi.at(rate).annihilating(slow_null_vectors(self.system, extreme_quadratics(self.system), rate))
