"""The LMI whose unknowns are functions of time, with every equality solved that needs no integration."""

from __future__ import annotations

from dataclasses import dataclass, replace

from flint import fmpq

from lyapcert.checker.obligations import Remainders
from lyapcert.exact.linear import ONE, Combination, Subspace
from lyapcert.exact.scalars import Scalar, is_constant, series, shifted
from lyapcert.exact.time.functions import TIME
from lyapcert.model.forms import ATOM, Form
from lyapcert.model.system import System
from lyapcert.sdp.lmi import Lmi
from lyapcert.sdp.presolve import presolve
from lyapcert.search.lmi import DECREASE, SIGNS, Unknown, cells, label, lmi_of, table

RATE, CHANGE, VALUE = range(3)
"""An unknown u(t) enters as r(t) u(t), as A(u), and as itself."""
_KIND = 1 << 16
NOISE_CELL = (label(DECREASE, ATOM),) * 2


def symbol(kind: int, index: int) -> int:
    return kind * _KIND + index


def parts(key: int) -> tuple[int, int]:
    return divmod(key, _KIND)


@dataclass(frozen=True)
class Differential:
    """`solved` gives the multipliers that are gone from the LMI. The noise is whatever the proof leaves of it."""

    unknowns: list[Unknown]
    lmi: Lmi
    noise: Combination
    solved: Subspace

    def free(self) -> list[int]:
        return [index for index in range(len(self.unknowns)) if symbol(VALUE, index) not in self.solved.pivots]


def differential(system: System, found: list[Unknown]) -> Differential | None:
    """None if the structure of the problem leaves V no way to bound the measure."""
    found = [unknown for unknown in found if unknown.field != "noise"]
    while True:
        lmi = _table(system, found)
        noise = -lmi.entries.pop(NOISE_CELL, Combination())
        face = presolve(lmi)
        if face is None or label(SIGNS, 0) not in (rows := face.rows()):
            return None
        lmi = lmi.restricted(rows)
        solved, left = _solve_for_multipliers(found, lmi.equalities)
        relations = _relations(system, found, left) if system.given is None else Subspace()
        if not relations.pivots:
            entries = {at: reduced for at, entry in lmi.entries.items() if (reduced := solved.reduce(entry))}
            return Differential(found, Lmi(entries, left), solved.reduce(noise), solved)
        pieces = [index for index, unknown in enumerate(found) if unknown.field == "lyapunov"]
        merged = [sum((found[i].piece * x for i, x in vector.items()), Form()) for vector in relations.basis(pieces)]
        alive = [
            unknown
            for index, unknown in enumerate(found)
            if index > pieces[-1] and (not unknown.signed or label(SIGNS, index) in rows)
        ]
        if not merged:
            return None
        found = [found[0], *(replace(found[1], piece=piece) for piece in merged), *alive]


def _table(system: System, found: list[Unknown]) -> Lmi:
    result = {
        cell: Combination({symbol(VALUE, key) if key >= 0 else symbol(RATE, ~key): x for key, x in value.items()})
        for cell, value in table(system, found).items()
    }
    for index, unknown in enumerate(found):
        if unknown.field == "lyapunov":
            # The product rule: A(u piece) = u A(piece) + A(u) carried, and A(t) = 1.
            carried = system.generator(unknown.piece * TIME) - system.generator(unknown.piece) * TIME
            for cell, value in cells(system, Remainders(Form(), -carried)):
                result.setdefault(cell, Combination())[symbol(CHANGE, index)] = value
    return lmi_of(result)


def _length(function: Scalar) -> int:
    """Dividing by a short function keeps the others short."""
    return 0 if is_constant(function) else len(series(function, 0, fmpq(-4))) + len(str(function))


def _solve_for_multipliers(found: list[Unknown], equalities: list[Combination]) -> tuple[Subspace, list[Combination]]:
    first = symbol(VALUE, 1 + sum(unknown.field == "lyapunov" for unknown in found))
    solved, left = Subspace(), []
    for equality in sorted(equalities, key=len):
        equality = solved.reduce(equality)
        if multipliers := [key for key in equality if key >= first]:
            solved.solve(equality, min(multipliers, key=lambda key: (_length(equality[key]), -key)))
        elif equality:
            left.append(equality)
    return solved, left


def _relations(system: System, found: list[Unknown], equalities: list[Combination]) -> Subspace:
    """The equalities that tie coefficients of V to each other at one time."""
    relations = Subspace()
    for equality in equalities:
        by_kind = [
            Combination({parts(key)[1]: x for key, x in equality.items() if parts(key)[0] == kind}) for kind in range(3)
        ]
        relation = by_kind[VALUE]
        if system.problem.clock == "k" and by_kind[CHANGE] == relation and not by_kind[RATE]:
            relation = Combination({index: shifted(x, -1) for index, x in relation.items()})
        elif by_kind[RATE] and not by_kind[CHANGE] and relation == by_kind[RATE] * -ONE:
            pass  # (1 - r) times a relation
        elif by_kind[RATE] or by_kind[CHANGE]:
            continue
        if 0 not in relation and (relation := relations.reduce(relation)):
            relations.solve(
                relation,
                max(relation, key=lambda index: (min(found[index].piece)[0] != ATOM, -_length(relation[index]), index)),
            )
    return relations
