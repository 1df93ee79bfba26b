"""The same problem without strong convexity or strong monotonicity, whose proofs also hold for the stronger class.

A small mu gives a faster rate, but only from a time that grows without bound as mu tends to 0. Until then the bound
for mu = 0 is the better one. Each inequality of the stronger class is one of the weaker less a sum of squares, so the
same multipliers serve.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from lyapcert.checker.obligations import blocks, dense, gram_entries
from lyapcert.errors import ProblemError
from lyapcert.exact.linear import ZERO, Combination
from lyapcert.exact.positivity import semidefinite
from lyapcert.exact.scalars import Scalar, sign
from lyapcert.model.forms import ATOM, UNIT, Fact
from lyapcert.model.syntax import Number
from lyapcert.model.system import System
from lyapcert.search.lmi import Argument


def weaker_system(system: System) -> System | None:
    """The system with 0 for each positive lower bound on a curvature. None if there is none, or it cannot go."""
    strong = {
        known.node
        for oracle in system.dynamics.oracles.values()
        for known in oracle.properties
        if (low := known.slopes()[0]) is not None and sign(low) > 0 and known.values == (low,)
    }
    if not strong:
        return None
    problem = system.problem
    assumptions = (replace(node, arguments=(Number(ZERO),)) if node in strong else node for node in problem.assumptions)
    try:
        weaker = System(replace(problem, assumptions=tuple(assumptions)))
    except ProblemError:
        return None
    return weaker if (weaker.rows, weaker.atoms) == (system.rows, system.atoms) else None


def strengthened(argument: Argument, weaker: System, system: System) -> Argument | None:
    """A proof of one stage for the weaker system, with the facts of the stronger. None if one has no counterpart."""
    proof, claim = argument

    def moved(multipliers: Mapping[str, Scalar]) -> Combination | None:
        found = Combination()
        for name, multiplier in multipliers.items():
            # It mostly has the same name, so that one is asked first.
            candidates = sorted(system.facts.values(), key=lambda fact: fact.name != name)
            if not (fact := next((one for one in candidates if _implies(one, weaker.facts[name], claim.start)), None)):
                return None
            found.add({fact.name: multiplier})
        return found

    lower_bound, decrease = moved(proof.lower_bound), moved(proof.decrease)
    if lower_bound is None or decrease is None or claim.rule != "linear":
        return None
    return replace(proof, lower_bound=lower_bound, decrease=decrease), claim


def _implies(strong: Fact, weak: Fact, start: Scalar) -> bool:
    """Whether the weak fact is the strong one plus a sum of squares, from the start on."""
    gap = weak.form - strong.form
    if weak.equality or strong.equality:
        return not gap
    if any(term[0] == ATOM and term != UNIT for term in gap):
        return False
    entries = gram_entries(gap)
    return all(semidefinite(dense(entries, rows), start).proved for rows in blocks(entries))
