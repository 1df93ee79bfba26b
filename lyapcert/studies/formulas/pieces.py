"""One piece of a theorem for a range: from the theorem at a sample point to formulas, and where they hold."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from flint import fmpq
from numpy.linalg import LinAlgError

from lyapcert.certificate import read_conditions, write_argument
from lyapcert.checker.kernel import Theorem
from lyapcert.checker.proof import Claim, Proof
from lyapcert.checker.regions import Region
from lyapcert.errors import CertificateError, ProblemError
from lyapcert.exact.budget import metered
from lyapcert.exact.linear import ONE, Combination
from lyapcert.exact.parametric.domains import Domain
from lyapcert.exact.scalars import Scalar, is_constant, text, to_float
from lyapcert.model.system import System
from lyapcert.sdp.backends import Backend
from lyapcert.sdp.guessing import complexity, decimal
from lyapcert.sdp.lmi import Lmi
from lyapcert.search.linearised import extreme_quadratics, slow_null_vectors
from lyapcert.search.lojasiewicz.strategy import power_candidates
from lyapcert.studies.formulas.conditions import validity
from lyapcert.studies.formulas.guide import Guide, Site, Values
from lyapcert.studies.formulas.pencils import Ansatz, ansatzes, pencil
from lyapcert.studies.formulas.rates import rate_equation, root
from lyapcert.studies.formulas.scaling import Units
from lyapcert.studies.formulas.settling import Settling
from lyapcert.studies.formulas.starts import far_points

STOPS = (ArithmeticError, LinAlgError, ProblemError, CertificateError)
CONCESSION = fmpq(999, 1000)
_MOST_WORK = 6_000_000  # from one sample point


@dataclass(frozen=True)
class Piece:
    where: list[str]
    argument: dict[str, Any]
    """As a certificate holds it."""
    is_conceded: bool


class PieceSearch:
    """`points[0]` is the sample's. After a search, `rate` is the formula for the best rate, if one was found."""

    def __init__(
        self,
        region: Region,
        equations: Sequence[str],
        domain: Domain,
        points: Sequence[Values],
        sample: Theorem,
        backend: Backend,
    ) -> None:
        self.region, self.equations, self.points, self.sample, self.backend = region, equations, points, sample, backend
        self.domain, rate = domain, sample.claim.rate
        self.guide = Guide(domain, points[0], decimal(to_float(rate) * (1 - 3e-11), 13))
        self.system = System(region.piece(read_conditions(region.problem, equations)), self.guide.symbols)
        self.rate: Scalar | None = None
        self.obstacle = f"formulas are not searched for this kind of proof of a {sample.claim.decay} decay"

    def find(self, may_concede: bool, is_retry: bool = False) -> Piece | None:
        with suppress(*STOPS), metered(_MOST_WORK // 4 if is_retry else _MOST_WORK):
            return self._find(may_concede)
        return None

    def _find(self, may_concede: bool) -> Piece | None:
        if not self.points[0] and self.sample.claim.decay == "polynomial":
            return self._piece(self.sample.proof, self.sample.claim, is_conceded=False)
        if self.sample.claim.rule == "power":
            # The search for the power rule is exact, so it runs on formulas as it is.
            for proof, claim in power_candidates(self.system, self.backend):
                return self._piece(proof, claim, is_conceded=False)
        for ansatz, rate, lmi, is_conceded in self._attempts(may_concede):
            points = [*self.points[1:], *far_points(self.domain, self.guide, ansatz.origin)]
            sites = [Site(self.guide, values) for values in points]
            self.obstacle = f"no proof of the rate {text(rate)} was found in formulas"
            try:
                if point := (settling := Settling(self.guide, sites, ansatz, self.backend)).solve(lmi):
                    return self._piece(
                        *ansatz.argument(self.system, self.guide, point, rate, settling.sites), is_conceded
                    )
            except CertificateError as refusal:
                self.obstacle += f": {refusal}"
            except STOPS:
                self.obstacle += " within the limits of size and work"
        return None

    def rescaled(self, unit: Callable[[Values], Theorem | None]) -> Piece | None:
        """From the theorem that `unit` finds with all parameters 1, if they are only a choice of units."""
        with suppress(*STOPS):
            units = Units(self.system)
            if self.points[0] and (theorem := unit(dict.fromkeys(self.points[0], ONE))):
                return self._piece(*units.argument(theorem), is_conceded=False)
        return None

    def _piece(self, proof: Proof, claim: Claim, is_conceded: bool) -> Piece:
        argument = write_argument(self.system, proof, claim)
        return Piece(validity(self.region, self.equations, argument, self.points[0]), argument, is_conceded)

    def _attempts(self, may_concede: bool) -> Iterator[tuple[Ansatz, Scalar, Lmi, bool]]:
        conceded = []
        for ansatz in ansatzes(self.system, self.sample, self.guide):
            lmi = pencil(self.system, ansatz, self.guide)
            if self.rate is None:
                self.rate = self._best_rate(ansatz, lmi)
            if self.rate is not None:
                yield ansatz, self.rate, lmi.at(self.rate).annihilating(self._slow_vectors(ansatz, self.rate)), False
                if may_concede and ansatz.shape:
                    conceded.append((ansatz, self.rate * CONCESSION, lmi.at(self.rate * CONCESSION), True))
        yield from conceded[:2]

    def _best_rate(self, ansatz: Ansatz, lmi: Lmi) -> Scalar | None:
        certified = self.sample.claim.rate
        if not ansatz.shape:
            return ansatz.claim.rate if self.guide.exponent else certified
        self.obstacle = "no formula for the rate was found"
        if (equation := rate_equation(self.system, ansatz, lmi, self.guide, self.backend)) is None:
            is_plain = isinstance(certified, fmpq) and complexity(certified) < 100
            return certified if is_plain or not self.points[0] else None
        degree = equation.degrees()[self.guide.rate_index]
        self.obstacle = (
            f"the best rate is a root of a polynomial of degree {degree}, and has no formula in square roots"
        )
        return root(equation, self.guide.rate_index, self.guide)

    def _slow_vectors(self, ansatz: Ansatz, rate: Scalar) -> list[Combination]:
        if not ansatz.shape or not is_constant(ansatz.shape) or self.system.varying:
            return []
        return slow_null_vectors(self.system, extreme_quadratics(self.system), rate)
