"""Covers a range by pieces, each from a sample point of what is still uncovered, until the checker finds no gap."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from random import Random

from lyapcert.certificate import check_range, write_range
from lyapcert.checker.ranges import RangeTheorem
from lyapcert.checker.regions import Region, root_order
from lyapcert.errors import ProblemError
from lyapcert.exact.budget import metered
from lyapcert.exact.parametric.domains import Constraint
from lyapcert.exact.scalars import text, to_float, tree
from lyapcert.model.arithmetic import Arithmetic
from lyapcert.model.syntax import Node, Problem, walk
from lyapcert.model.system import System
from lyapcert.sdp.backends import Backend
from lyapcert.search.driver import estimated_merit, search
from lyapcert.search.strategy import silent
from lyapcert.studies.formulas.boundaries import Part, open_part
from lyapcert.studies.formulas.claims import ClaimedRate
from lyapcert.studies.formulas.conjectures import Conjecture, conjecture
from lyapcert.studies.formulas.local import LocalDomain, Values
from lyapcert.studies.formulas.pieces import CONCESSION, FAILURES, MOST_WORK, Piece, PieceSearch
from lyapcert.studies.formulas.sampling import has_interior
from lyapcert.studies.formulas.starts import late_starts
from lyapcert.studies.formulas.tangents import higher_roots

_MOST_PIECES = 10
"""A theorem with more is of no use to a reader."""
_MOST_ALIKE = 4
"""So many pieces of one rate suggest that each covers only a share of what is left, and that this will not end."""
_MOST_SAMPLES = 3
"""A sample point may be special, so a piece is searched from this many before the search gives up."""
_RETRY_WORK = MOST_WORK // 4
"""A second sample point helps where the first was special, and not where the formulas are too large."""
_CLEARLY_MORE = 1 + 1e-5
"""A rate must exceed a formula by this factor to show that the formula is not the best."""


class _NoCover(Exception):
    """The range cannot be covered, for the reason given."""

    def __init__(self, reason: str, conjecture: Conjecture | None = None) -> None:
        super().__init__(reason)
        self.conjecture = conjecture


class _Refuted(Exception):
    """The claimed rate fails at a point of the range, which the message names."""


def for_all(
    problem: Problem,
    backend: Backend,
    progress: Callable[[str], None] | None = None,
    tried: list[str] | None = None,
    rate: Node | None = None,
) -> RangeTheorem | Conjecture | None:
    """A theorem for the problem's whole region, or else a guess at its rate. What fell short is added to `tried`.

    With `rate`, the theorem has that formula for its rate, and nothing is guessed. If a point is found at which the
    formula fails, `tried` names it.
    """
    notes, region = [] if tried is None else tried, _prepared(Region(problem), rate)
    goals = [None] if rate is None else [ClaimedRate(rate), ClaimedRate(rate, from_best=True)]
    failures: list[_NoCover] = []
    for claimed in goals:
        try:
            return _Cover(region, backend, progress or silent, notes, claimed).theorem()
        except _Refuted as refuted:
            notes.append(str(refuted))
            return None
        except _NoCover as failure:
            failures.append(failure)
        except FAILURES as reason:
            cause = reason.cause if isinstance(reason, ProblemError) else reason
            failures.append(_NoCover(f"the search for formulas stopped: {cause}"))
    notes.append(str(failures[0]))
    return failures[0].conjecture


def _prepared(region: Region, rate: Node | None) -> Region:
    """The region with the roots of a late start, a tangent or the rate as variables, as they will be in the checker.

    Raises ProblemError if the problem or the rate is bad at a sample point, or holds what no formula can.
    """
    whole = Part.whole(region)
    points = whole.sample_points(Random(1))
    for values in points:
        try:
            whole.system_at(values)
        except ProblemError as error:
            cause = f"{error.cause}, at {whole.describe(values)} in the range"
            raise ProblemError(cause, error.place, error.remedy) from None
        if rate is not None:
            ClaimedRate(rate).at(whole, values)
    if points:
        local = LocalDomain(region.domain, points[0])
        system = System(region.problem, local.symbols)
        if local.order and system.clock.step:
            raise ProblemError("over a range, an iteration cannot hold a fractional power of k", None, "Use sweep.")
        if local.exponent and system.clock.step:
            raise ProblemError("an exponent cannot range in an iteration", None, "Give it a value, or use sweep.")
        in_rate = [node for node in walk(*filter(None, [rate])) if root_order(node) > 2]
        with suppress(*FAILURES), metered():
            return Region(region.problem, [*map(tree, late_starts(system, local)), *higher_roots(system), *in_rate])
    return region


class _Cover:
    """The pieces found so far. Where they overlap, the rate of the first counts."""

    def __init__(
        self,
        region: Region,
        backend: Backend,
        progress: Callable[[str], None],
        notes: list[str],
        claimed: ClaimedRate | None,
    ) -> None:
        self.region, self.backend, self.progress, self.notes = region, backend, progress, notes
        self.whole, self.random, self.claimed = Part.whole(region), Random(0), claimed
        self.pieces: list[Piece] = []
        self.successes: list[PieceSearch] = []
        """The searches behind the pieces that have an interior. Their formulas may hold beyond their proofs."""

    def theorem(self) -> RangeTheorem:
        """Cover the gaps with an interior and then the others, improve the cover, and have it checked."""
        while gaps := self._gaps(self.pieces):
            gap = next((gap for gap in gaps if has_interior(self.region.domain, gap)), gaps[0])
            self.pieces.append(self._piece_in(open_part(self.region, gap)))
        # Steeper tangents give any rate at all, so there the best formula is the one with the lowest floor.
        if not self.claimed and not any("slope" in piece.argument for piece in self.pieces):
            self._add_better_regimes()
        self.progress("checking the pieces and their cover")
        for piece in self.pieces[::-1]:
            if self._is_redundant(piece):
                self.pieces.remove(piece)
        for piece in filter(lambda piece: piece.is_conceded, self.pieces):
            place = f"where {', '.join(piece.where)}, " if piece.where else ""
            self.notes.append(f"{place}{CONCESSION} of the best rate is proved: the rate itself may be only a supremum")
        pieces = [{"where": piece.where, **piece.argument} for piece in self.pieces]
        return check_range(write_range(self.region.problem, pieces))

    def _gaps(self, pieces: Sequence[Piece]) -> list[list[Constraint]]:
        return list(self.region.gaps([piece.conditions(self.region) for piece in pieces]))

    def _is_redundant(self, piece: Piece) -> bool:
        """Whether the pieces before it, and the later ones of its rate, cover it."""
        place, rate = self.pieces.index(piece), piece.argument["rate"]
        alike = [later for later in self.pieces[place + 1 :] if later.argument["rate"] == rate]
        inside = self.region.constraints(piece.conditions(self.region))
        gaps = self._gaps([*self.pieces[:place], *alike])
        return all(self.region.domain.witness(*gap, *inside) is None for gap in gaps)

    def _piece_in(self, part: Part) -> Piece:
        """A piece that covers some of the part. Raises _NoCover if none is found."""
        points = part.sample_points(self.random)
        if self.claimed and (failure := self.claimed.failure(part, points, self.backend)):
            raise _Refuted(failure)
        rates = Counter(piece.argument["rate"] for piece in self.pieces if " = " not in "".join(piece.where))
        if len(self.pieces) == _MOST_PIECES or (not part.equations and _MOST_ALIKE in rates.values()):
            place = part.describe(points[0])
            raise self._no_cover(f"{len(self.pieces)} pieces do not cover the range, which also holds {place}", [])
        searches: list[PieceSearch] = []
        for piece in filter(None, self._attempts(part, points, searches)):
            if not part.equations:
                self.successes.append(searches[-1])
            return piece
        raise self._no_cover(f"near {part.describe(points[0])}, {searches[0].obstacle}", searches)

    def _attempts(self, part: Part, points: list[Values], searches: list[PieceSearch]) -> Iterator[Piece | None]:
        """The outcome of each attempt in turn. The searches that are begun are added to the list.

        Solving gives a constant proof its exact rate. A proof that varies in time keeps its early start and its
        simple V if it is rescaled, so for it that comes first.
        """
        tries = min(_MOST_SAMPLES, len(points))
        first = self._search_at(part, points)
        searches.append(first)
        is_constant = first.sample.claim.decay == first.system.clock.constant_decay
        if not is_constant:
            yield first.by_rescaling()
        yield first.by_solving(may_concede=bool(part.equations) or tries == 1)
        for index in range(1, tries):
            searches.append(retry := self._search_at(part, points[index:] + points[:index]))
            yield retry.by_solving(may_concede=bool(part.equations) or index == tries - 1, budget=_RETRY_WORK)
            if all(earlier.rate is None for earlier in searches):
                break
        if is_constant:
            yield first.by_rescaling()

    def _search_at(self, part: Part, points: list[Values]) -> PieceSearch:
        """The search around the first of the points. Raises _NoCover if the theorem there rules out a cover."""
        place = part.describe(points[0])
        self.progress(f"piece {len(self.pieces) + 1}: searching at {place}")
        wanted = self.claimed.at(part, points[0]) if self.claimed and not self.claimed.from_best else None
        sample = search(part.system_at(points[0]), self.backend, wanted).theorem
        if sample is None or (sample.claim.decay is None and (self.claimed or self._has_rates())):
            missing = "rate" if wanted is None else "proof of the claimed rate"
            raise _NoCover(f"no {missing} was found at {place}, which is in the range")
        if self.pieces and sample.claim.decay != (decay := self.pieces[0].argument["decay"]):
            here, elsewhere = (str(name).lower().replace("_", " ") for name in (sample.claim.decay, decay))
            raise _NoCover(f"the decay is {here} at {place} and {elsewhere} elsewhere: split the range")
        return PieceSearch(part, points, sample, self.backend, self.claimed)

    def _has_rates(self) -> bool:
        return any(piece.argument["decay"] for piece in self.pieces)

    def _no_cover(self, reason: str, failures: Sequence[PieceSearch]) -> _NoCover:
        """The failure, with a conjecture if the formula of one of the searches fits all that is left."""
        if self.claimed:
            return _NoCover(reason)
        pieces = [piece for piece in self.pieces if not piece.is_conceded]
        searches = {text(one.rate): one for one in (*failures, *self.successes) if one.rate}
        parts = [Part(self.region, (), self.region.domain, gap) for gap in (self._gaps(pieces) if searches else ())]
        uncovered = [values for part in parts for values in part.sample_points(self.random)]
        guesses = (conjecture(pieces, one, uncovered, self._estimated_rate, reason) for one in searches.values())
        return _NoCover(reason, next(filter(None, guesses), None))

    def _estimated_rate(self, values: Values) -> float:
        self.progress(f"comparing with the best rate at {self.whole.describe(values)}")
        return estimated_merit(self.whole.system_at(values), self.backend).rate

    def _formula_rate(self, values: Values) -> float:
        """The rate, before any concession, of the first piece with the point in its interior. Infinite if none."""
        arithmetic = Arithmetic(dict(self.region.problem.params), values)
        for piece in self.pieces:
            conditions = piece.conditions(self.region)
            if all(c.sign != "=" and arithmetic.scalar(c.left) < arithmetic.scalar(c.right) for c in conditions):
                rate = to_float(arithmetic.scalar(piece.rate(self.region)))
                return rate / float(CONCESSION if piece.is_conceded else 1)
        return math.inf

    def _add_better_regimes(self) -> None:
        """A proof can stay valid where another gives more. Such a regime gets a piece of its own, which comes first."""
        certified = [
            (values, to_float(theorem.claim.rate))
            for values in self.whole.sample_points(self.random)
            if self._estimated_rate(values) > self._formula_rate(values) * _CLEARLY_MORE
            and (theorem := search(self.whole.system_at(values), self.backend).theorem)
        ]

        def beaten() -> list[Values]:
            return [values for values, rate in certified if rate > self._formula_rate(values) * _CLEARLY_MORE]

        for turn in range(_MOST_SAMPLES):
            if not (points := beaten()):
                return
            with suppress(_NoCover, *FAILURES):
                if better := self._search_at(self.whole, points[turn:] + points[:turn]).by_solving(may_concede=False):
                    self.pieces = [better, *(piece for piece in self.pieces if piece != better)]
        if points := beaten():
            place = self.whole.describe(points[0])
            self.notes.append(f"the formula is not the best everywhere: a higher rate holds at {place}")
