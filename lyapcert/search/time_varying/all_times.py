"""From a leading order that works to a proof for every t >= T, with an early T and a small, sparse V."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from flint import fmpq

from lyapcert.checker.kernel import Unproved, verify
from lyapcert.checker.proof import Claim
from lyapcert.errors import CertificateError
from lyapcert.exact.budget import metered
from lyapcert.exact.linear import ONE, Combination, Subspace
from lyapcert.exact.rounding import from_float
from lyapcert.exact.scalars import Unsupported, to_float
from lyapcert.sdp.asymptotic import Leading
from lyapcert.sdp.backends import Array
from lyapcert.sdp.lmi import SCALE
from lyapcert.sdp.numeric import Numeric
from lyapcert.sdp.points import NOISE_LEVEL, Interior, Preference, exact_point, mixed, preferred, rounded
from lyapcert.sdp.sampling import sampled
from lyapcert.search.lmi import SIGNS, STRIDE, Argument
from lyapcert.search.time_varying.expansion import Expansion
from lyapcert.search.time_varying.offsets import with_offset

_ROUNDS = 3


class Finishing:
    """Sampled times only guide the choice of a point. The checker proves it for all times, or names one that fails."""

    def __init__(
        self, expansion: Expansion, reduced: Leading, leading: Interior, claim: Claim, depth: fmpq | None
    ) -> None:
        """Terms are tried down to `depth` powers below each unknown's first, or all of them."""
        self.expansion, self.reduced, self.leading, self.claim = expansion, reduced, leading, claim
        self.backend, self.solved = reduced.backend, self._truncated(depth)
        self.refuted: list[float] = []
        self.too_costly = 0
        """How many candidates used up the checker's budget. After one, only the leading order is still tried."""
        self.series = {
            position: [(e, value) for e, x in terms if (value := reduced.reduced(x))]
            for position, (terms, _) in reduced.entries.items()
        }
        self.noise = [(e, value) for e, x in expansion.noise.terms if (value := reduced.reduced(x))]
        has_floor = claim.decay is not None and expansion.noise_order(reduced) == -expansion.ansatz.shape
        self.floor = self.noise[-1][1] if has_floor else Combination()
        choice = preferred(leading.numeric, reduced.solved, Preference(self.floor)) if self.floor else None
        self.lowest = self._floor(leading.numeric, choice[0]) if choice else math.inf
        """The floor that the leading order allows. An early start is not bought with a higher one."""

    def early(self, starts: Iterable[fmpq]) -> Argument | None:
        """A proof from the first of these starts that has one."""
        for start in starts:
            for _ in range(0 if self.too_costly else _ROUNDS):
                known = len(self.refuted)
                if found := self._from(start, self.solved):
                    return found
                if len(self.refuted) == known:
                    break
        return None

    def eventually(self, earliest: fmpq) -> Argument | None:
        """The leading order alone is a proof from some time on. Lower terms then bring that time forward."""
        point, start = exact_point(self.leading, Preference(self.floor), strict=True), earliest
        while point and start < 2**200 and self.too_costly < 3:
            if found := self._verified(point, start):
                low, high = 4, math.ceil(math.log2(float(start) + 1))
                for _ in range(4):
                    middle = (low + min(high, 3 * low)) // 2
                    if middle > low and (sooner := self.early([fmpq(2) ** middle])) and sooner[1].start < start:
                        found, high = sooner, middle
                    else:
                        low = middle
                return found
            late = max([float(start), *self.refuted[-1:], 0.5])
            start = fmpq(2) ** math.ceil(math.log2(late) * (1.3 if late > 1e3 else 1) + 1)
        return None

    def _truncated(self, depth: fmpq | None) -> Subspace:
        solved, essential = self.reduced.solved.copy(), set(self.leading.numeric.variables)
        first: dict[int, fmpq] = {}
        for variable, (index, exponent) in enumerate(self.expansion.variables) if depth is not None else ():
            if solved.pivots.get(variable, True):
                first.setdefault(index, exponent)
            if variable not in solved.pivots and variable not in essential and exponent < first[index] - depth:
                solved.impose(Combination({variable: ONE}))
        return solved

    def _numeric(self, start: fmpq, solved: Subspace) -> Numeric:
        """Times spread over all the scales that the problem's constants suggest, and those that the checker named."""
        line, unit, first = self.expansion.line, self.expansion.unit, float(start + self.claim.shift)
        spread = min(6.0, max((abs(math.log10(to_float(x))) for x in line.constants), default=0.0))
        near = np.geomspace(first or 0.02 / 10**spread, max(first, 1.0) * 20 * 10**spread, 6 + round(spread)).tolist()
        far = [near[-1] * 10**power for power in ((1,) if unit == 1 else (1.5, 4))]
        named = {s for time in self.refuted[-6:] if (s := time + float(self.claim.shift)) > first}
        series = {
            position: floats
            for position, terms in self.series.items()
            if (floats := [(e / unit, _floats(value)) for e, x in terms if (value := solved.reduce(x))])
        }
        return Numeric(sampled(series, first, [*near, *far, *named]), self.backend, level=True)

    def _preference(self, start: fmpq) -> Preference:
        """First the floor, if any; then V at the start and the noise, the bound's constants; then few terms."""
        expansion, time = self.expansion, float(start + self.claim.shift)
        initial: dict[int, Combination] = {}
        for variable in expansion.of_lyapunov():
            index, exponent = expansion.variables[variable]
            if time or exponent <= 0:
                initial.setdefault(index, Combination())[variable] = (
                    from_float(time ** float(exponent - expansion.ansatz.growth)) if time else ONE
                )
        terms = [Combination({variable: ONE}) for variable in expansion.of_lyapunov()]
        return Preference(self.floor, terms, [*initial.values(), *(x for _, x in self.noise[-3:])])

    def _from(self, start: fmpq, solved: Subspace) -> Argument | None:
        """The best point if it rounds to simple numbers; else a step inside, with its zeros if that leaves room."""
        numeric = self._numeric(start, solved)
        if (choice := preferred(numeric, solved, self._preference(start))) is None:
            return None
        best = choice[0]
        if self.floor and self._floor(numeric, best) > self.lowest * (1 + 1e-3):
            return None
        terms = [Combination({variable: ONE}) for variable in self.expansion.of_lyapunov()]
        terms += [x for (i, _), series in self.series.items() if i // STRIDE == SIGNS for _, x in series[-8:]]
        entries = [x for series in self.series.values() for _, x in series[-8:]]
        sparse = _without_zeros(solved, terms, numeric, best, 1e-7)
        for zero in (1e-7, 1e-4):
            tight = _without_zeros(sparse, terms + entries, numeric, best, zero)
            if found := self._rounded(start, tight, numeric, best, (1e-3,), room=3e-5):
                return found
        for subspace in (sparse, solved)[: 1 + (len(sparse.pivots) > len(solved.pivots))]:
            inner = self._numeric(start, subspace)
            if (margin := inner.margin()) and 0.01 * NOISE_LEVEL < margin.value < 1e-5:
                inner.recentre(margin.primal, 1e-5)
                margin = inner.margin()
            if margin is None or margin.value < NOISE_LEVEL or not {*inner.variables} <= {*numeric.variables}:
                continue
            outer = best[[numeric.variables.index(key) for key in inner.variables]]
            steps = [(1e-8, [1e-10])] * bool(self.floor) + [(0.05, [1e-2, 1e-4]), (0.5, [1e-5])]
            for share, tolerances in steps:
                if found := self._rounded(start, subspace, inner, mixed(inner, outer, margin.point, share), tolerances):
                    return found
        return None

    def _floor(self, numeric: Numeric, point: Array) -> float:
        return float(numeric.row(self.floor) @ point / point[numeric.variables.index(SCALE)])

    def _rounded(
        self,
        start: fmpq,
        solved: Subspace,
        numeric: Numeric,
        point: Array,
        tolerances: Iterable[float],
        room: float = 5e-7,
    ) -> Argument | None:
        """`room` is how far the floor may exceed the lowest, which is itself known only as well as the solver tells."""
        results: list[Argument] = []

        def accept(exact: Combination) -> bool:
            if not self.too_costly and to_float(self.floor.at(exact)) <= self.lowest * (1 + room):
                results.extend(filter(None, [self._verified(exact, start)]))
            return bool(results)

        return results[0] if rounded(numeric.lmi, solved, numeric, point, tolerances, accept) else None

    def _verified(self, point: Combination, start: fmpq) -> Argument | None:
        expansion = self.expansion
        proof, claim = expansion.proof(point, self.reduced.rate), replace(self.claim, start=start)
        completed = with_offset(expansion.system, proof, claim, expansion.ansatz.shape) if proof.noise else claim
        try:
            if completed is not None:
                with metered():
                    verify(expansion.system, proof, completed)
                return proof, completed
        except Unproved as failure:
            if failure.time is not None and failure.time != start and float(failure.time) not in self.refuted:
                self.refuted.append(float(failure.time))
        except CertificateError:
            pass
        except Unsupported:
            self.too_costly += 1
        return None


def _floats(value: Combination) -> dict[int, float]:
    return {key: to_float(x) for key, x in value.items()}


def _without_zeros(
    solved: Subspace, values: list[Combination], numeric: Numeric, point: Array, zero: float
) -> Subspace:
    """The subspace in which those of the values that vanish at the point are zero, so that rounding keeps them so."""
    values, solved = [reduced for value in values if (reduced := solved.reduce(value))], solved.copy()
    rows = np.array([numeric.row(value) for value in values]).reshape(len(values), len(point))
    sizes = abs(rows @ point) / (abs(rows) @ numeric.scale * abs(point / numeric.scale).max() + 1e-300)
    for index in np.argsort(sizes):
        if sizes[index] < zero and solved.reduce(values[index]).keys() != {SCALE}:
            solved.impose(values[index])
    return solved
