"""Pieces are added, each from a sample of what is still uncovered, until the checker finds no gap."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from random import Random

from flint import fmpq

from lyapcert.certificate import check_range, read_conditions, write_range
from lyapcert.checker.kernel import Theorem
from lyapcert.checker.ranges import RangeTheorem
from lyapcert.checker.regions import Region
from lyapcert.errors import ProblemError
from lyapcert.exact.budget import metered
from lyapcert.exact.linear import ONE
from lyapcert.exact.parametric.domains import Constraint, Domain
from lyapcert.exact.scalars import Scalar, text, to_float, tree
from lyapcert.exact.sympy_text import piecewise_text
from lyapcert.language import read_scalar
from lyapcert.model.arithmetic import Arithmetic
from lyapcert.model.decays import DecayName
from lyapcert.model.syntax import Problem, Relation
from lyapcert.model.system import System
from lyapcert.sdp.backends import Backend
from lyapcert.sdp.guessing import complexity, decimal
from lyapcert.search.driver import estimate, search
from lyapcert.studies.formulas.conditions import flattened, is_thick
from lyapcert.studies.formulas.guide import Guide, Site, Values
from lyapcert.studies.formulas.pieces import CONCESSION, STOPS, Piece, PieceSearch
from lyapcert.studies.formulas.sampling import samples
from lyapcert.studies.formulas.starts import late_starts

_MOST_PIECES, _MOST_ALIKE, _TRIES = 10, 4, 3
_AGREEMENT, _MORE = 1e-3, 1 + 1e-5


@dataclass(frozen=True)
class Conjecture:
    """A formula that matches the best rate at sample points of the range. It is not proved."""

    rate_text: str
    decay: DecayName | None
    samples: int
    obstacle: str

    def __str__(self) -> str:
        return (
            f"Conjecture: {self.decay} rate {self.rate_text}. It matches the best rate found at {self.samples} sample "
            f"points, but is not proved: {self.obstacle}."
        )


class _Stuck(Exception):
    def __init__(self, reason: str, conjecture: Conjecture | None = None) -> None:
        super().__init__(reason)
        self.conjecture = conjecture


def for_all(
    problem: Problem, backend: Backend, progress: Callable[[str], None] | None = None, tried: list[str] | None = None
) -> RangeTheorem | Conjecture | None:
    """A theorem for the problem's whole region, or else a guess at its rate. `tried` is told what fell short."""
    cover = _Cover(Region(problem), backend, progress or (lambda _: None))
    cover.prepare()
    try:
        return cover.theorem()
    except _Stuck as stuck:
        cover.notes.append(str(stuck))
        return stuck.conjecture
    except STOPS as reason:
        cover.notes.append(f"the search for formulas stopped: {reason}")
        return None
    finally:
        if tried is not None:
            tried.extend(cover.notes)


class _Cover:
    def __init__(self, region: Region, backend: Backend, progress: Callable[[str], None]) -> None:
        self.region, self.backend, self.progress = region, backend, progress
        self.random = Random(0)
        self.pieces: list[Piece] = []
        self.notes: list[str] = []
        self.finished: list[PieceSearch] = []

    def prepare(self) -> None:
        """What is wrong at a sample point is wrong with the range. So is what no formula holds.

        The square roots in a late start become variables, as they will in the checker.
        """
        region = self.region
        points = samples(region.domain, [], Random(1)) if is_thick(region.domain, []) else []
        for values in points:
            try:
                self._system([], values)
            except ProblemError as error:
                cause = f"{error.cause}, at {_shown([], values)} in the range"
                raise ProblemError(cause, error.place, error.remedy) from None
        for values in points[:1]:
            guide = Guide(region.domain, values, ONE)
            system = System(region.problem, guide.symbols)
            if guide.exponent and region.problem.clock == "k":
                raise ProblemError("an exponent cannot range in an iteration", None, "Give it a value, or use sweep.")
            with suppress(*STOPS), metered():
                self.region = Region(region.problem, map(tree, late_starts(system, guide)))

    def theorem(self) -> RangeTheorem:
        while gaps := list(self.region.gaps(self._conditions(self.pieces))):
            gap = next((gap for gap in gaps if is_thick(self.region.domain, gap)), gaps[0])
            equations, domain, constraints = flattened(self.region, gap)
            self.pieces.append(self._piece(equations, domain, constraints))
        self._improve()
        self.progress("checking the pieces and their cover")
        for piece in self.pieces[::-1]:
            if self._is_spare(piece):
                self.pieces.remove(piece)
        for piece in filter(lambda piece: piece.is_conceded, self.pieces):
            place = f"where {', '.join(piece.where)}, " if piece.where else ""
            self.notes.append(f"{place}{CONCESSION} of the best rate is proved: the rate itself may be only a supremum")
        pieces = [{"where": piece.where, **piece.argument} for piece in self.pieces]
        return check_range(write_range(self.region.problem, pieces))

    def _is_spare(self, piece: Piece) -> bool:
        """Whether the pieces before it, and the others of its rate, cover it."""
        place, rate = self.pieces.index(piece), piece.argument["rate"]
        others = [
            *self.pieces[:place],
            *(later for later in self.pieces[place + 1 :] if later.argument["rate"] == rate),
        ]
        inside = self.region.constraints(read_conditions(self.region.problem, piece.where))
        return all(
            self.region.domain.witness(*gap, *inside) is None for gap in self.region.gaps(self._conditions(others))
        )

    def _conditions(self, pieces: Sequence[Piece]) -> list[list[Relation]]:
        return [read_conditions(self.region.problem, piece.where) for piece in pieces]

    def _system(self, equations: Sequence[str], values: Values) -> System:
        problem = self.region.piece(read_conditions(self.region.problem, equations))
        numbers = {name: read_scalar(text(x), problem.clock) for name, x in values.items()}
        return System(replace(problem, params=tuple(sorted({**dict(problem.params), **numbers}.items())), region=()))

    def _searches(self, equations: Sequence[str], domain: Domain, points: list[Values]) -> Iterator[PieceSearch]:
        for index, values in enumerate(points[:_TRIES]):
            self.progress(f"piece {len(self.pieces) + 1}: searching at {_shown(equations, values)}")
            sample = search(self._system(equations, values), self.backend).theorem
            if sample is None or sample.claim.decay is None:
                raise _Stuck(f"no rate was found at {_shown(equations, values)}, which is in the range")
            if self.pieces and sample.claim.decay != (decay := self.pieces[0].argument["decay"]):
                place = _shown(equations, values)
                raise _Stuck(f"the decay is {sample.claim.decay} at {place} and {decay} elsewhere: split the range")
            yield PieceSearch(self.region, equations, domain, points[index:] + points[:index], sample, self.backend)

    def _piece(self, equations: Sequence[str], domain: Domain, gap: Sequence[Constraint]) -> Piece:
        points = samples(domain, gap, self.random)
        failed: list[PieceSearch] = []
        rates = Counter(piece.argument["rate"] for piece in self.pieces if " = " not in "".join(piece.where))
        if len(self.pieces) == _MOST_PIECES or (not equations and _MOST_ALIKE in rates.values()):
            place = _shown(equations, points[0])
            raise self._stuck(f"{len(self.pieces)} pieces do not cover the range, which also holds {place}", [])

        def unit(values: Values) -> Theorem | None:
            """A rate that is only close to the best is cut to six digits."""
            system = self._system(equations, values)
            best = search(system, self.backend).theorem
            if best and isinstance(rate := best.claim.rate, fmpq) and complexity(rate) > 10**12:
                return search(system, self.backend, decimal(to_float(rate) * (1 - 5e-6), 6)).theorem or best
            return best

        for attempt in self._searches(equations, domain, points):
            # Formulas give a constant proof its exact rate. One that varies in time is the better for being rescaled.
            is_steady = attempt.sample.claim.decay in ("exponential", "geometric")
            piece = None if is_steady or failed else attempt.rescaled(unit)
            is_last = len(failed) + 1 == min(_TRIES, len(points))
            piece = piece or attempt.find(may_concede=bool(equations) or is_last, is_retry=bool(failed))
            if piece:
                self.finished += [] if equations else [attempt]
                return piece
            failed.append(attempt)
            if len(failed) == 2 and all(attempt.rate is None for attempt in failed):
                break
        if piece := failed[0].rescaled(unit):
            return piece
        raise self._stuck(f"near {_shown(equations, points[0])}, {failed[0].obstacle}", failed)

    def _stuck(self, reason: str, failed: Sequence[PieceSearch]) -> _Stuck:
        """With a conjecture, if the formula of one of the searches fits all that is left."""
        self.pieces = [piece for piece in self.pieces if not piece.is_conceded]
        searches = {text(search.rate): search for search in (*failed, *self.finished) if search.rate is not None}
        return _Stuck(reason, next(filter(None, (self._conjecture(one, reason) for one in searches.values())), None))

    def _estimate(self, equations: Sequence[str], values: Values) -> float:
        self.progress(f"comparing with the best rate at {_shown(equations, values)}")
        found = estimate(self._system(equations, values), self.backend)
        return found[1] if found else 0.0

    def _conjecture(self, failed: PieceSearch, obstacle: str) -> Conjecture | None:
        """The pieces so far, and the unproved formula for the rest, if no sample of the rest speaks against it."""
        gaps = self.region.gaps(self._conditions(self.pieces))
        thick = [gap for gap in gaps if is_thick(self.region.domain, gap)]
        points = [values for gap in thick for values in samples(self.region.domain, gap, self.random)]
        if bool(points) == bool(failed.equations):
            return None
        for values in points:
            try:
                guess = to_float(Site(failed.guide, values)(failed.rate))
            except ArithmeticError:
                return None
            if not abs(self._estimate([], values) - guess) < _AGREEMENT * guess:
                return None
        names = frozenset(self.region.names)
        cases = [
            ([(c.left, c.sign, c.right) for c in where], read_scalar(piece.argument["rate"], "t", names))
            for piece, where in zip(self.pieces, self._conditions(self.pieces), strict=True)
        ]
        return Conjecture(
            piecewise_text([*cases, ([], tree(failed.rate))]), failed.sample.claim.decay, len(points) or 1, obstacle
        )

    def _rate_at(self, values: Values) -> float:
        """By the first piece whose conditions hold."""
        arithmetic = Arithmetic(dict(self.region.problem.params), values)
        for piece, conditions in zip(self.pieces, self._conditions(self.pieces), strict=True):
            if all(c.sign != "=" and arithmetic.scalar(c.left) < arithmetic.scalar(c.right) for c in conditions):
                rate: Scalar = read_scalar(piece.argument["rate"], self.region.problem.clock, frozenset(values))
                return to_float(arithmetic.scalar(rate)) / float(CONCESSION if piece.is_conceded else 1)
        return float("inf")

    def _improve(self) -> None:
        """A proof can stay valid where another gives more. Such a regime gets a piece of its own, which comes first."""
        domain = self.region.domain
        points = samples(domain, [], self.random) if is_thick(domain, []) else []
        doubtful = [values for values in points if self._estimate([], values) > self._rate_at(values) * _MORE]
        theorems = [(values, search(self._system([], values), self.backend).theorem) for values in doubtful]
        certified = [(values, to_float(theorem.claim.rate)) for values, theorem in theorems if theorem]

        def short() -> list[Values]:
            return [values for values, rate in certified if rate > self._rate_at(values) * _MORE]

        for turn in range(_TRIES):
            with suppress(_Stuck, *STOPS):
                for attempt in islice(self._searches([], domain, short()[turn:] + short()[:turn]), 1):
                    if better := attempt.find(may_concede=False):
                        self.pieces = [better, *(piece for piece in self.pieces if piece != better)]
        for values in short()[:1]:
            self.notes.append(f"the formula is not the best everywhere: a higher rate holds at {_shown([], values)}")


def _shown(equations: Sequence[str], values: Values) -> str:
    return ", ".join([*equations, *(f"{name} = {to_float(x):.6g}" for name, x in values.items())])
