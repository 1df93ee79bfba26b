"""What a theorem says, as trees: its hypotheses and its bound. `report` only prints this."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from types import MappingProxyType

from lyapcert.checker.obligations import Obligation
from lyapcert.checker.proof import Claim, Proof
from lyapcert.checker.rules import rule_named
from lyapcert.checker.rules.base import Bound, initial
from lyapcert.exact.positivity import positive
from lyapcert.exact.scalars import Scalar
from lyapcert.model.forms import ATOM, Form
from lyapcert.model.hypotheses import standing_hypotheses
from lyapcert.model.sentences import At, Sentence, Value, listed, named, sentence
from lyapcert.model.syntax import Applied, Node, Relation, Symbol, Variable, rewritten
from lyapcert.model.system import System


@dataclass(frozen=True)
class Statement:
    """Under the hypotheses, every solution has `measure` <= `bound` at the times that `since` gives."""

    hypotheses: tuple[Sentence, ...]
    measure: Node
    """At the running time and, with noise, under an expectation."""
    bound: Bound
    since: Relation
    functions: Mapping[str, Form]
    """The Lyapunov functions, by the names under which the bound holds their values at the start."""


def statement_of(system: System, proof: Proof, claim: Claim, floor: Scalar | None) -> Statement:
    """Of a proof that the kernel has accepted. Each fact that it uses brings its own hypotheses."""
    rule, dynamics, start = rule_named(claim.rule), system.dynamics, claim.start
    obligations, functions = list(rule.obligations(system, proof, claim)), rule.functions(proof, claim)
    hypotheses = [
        *standing_hypotheses(dynamics),
        *(stated for one in obligations for use in one.uses if use.multiplier for stated in use.source.hypotheses),
        *rule.hypotheses(system, proof, claim),
        *_finite_values(system, obligations, start),
        *dynamics.hypotheses(start),
    ]
    time = Symbol("clock", system.clock.name)
    measure = rewritten(system.measure_node, lambda node: At(node, time) if isinstance(node, Variable) else None)
    if dynamics.stochastic:
        measure = Applied("E", (measure,))
        values = listed([initial(name, start) for name in functions])
        hypotheses.append(sentence("Where {} is random, the bound takes its expectation.", values))
    since = Relation(time, ">=" if positive(proof.weight, start, closed=True) else ">", Value(start))
    bound = rule.bound(system, proof, claim, floor)
    return Statement(tuple(dict.fromkeys(hypotheses)), measure, bound, since, MappingProxyType(dict(functions)))


def _finite_values(system: System, obligations: Sequence[Obligation], start: Scalar) -> Iterator[Sentence]:
    """A function that is used only through prox may be infinite elsewhere. The values that are used must not be."""
    dynamics = system.dynamics
    forms = [system.measure, *(quantity.form for one in obligations for _, quantity in one.terms)]
    forms += [use.form for one in obligations for use in one.uses if use.multiplier]
    since = Relation(Symbol("clock", system.clock.name), ">=", Value(start))
    for atom in sorted({term[1] for form in forms for term in form if term[0] == ATOM}):
        if atom in dynamics.atom_origins and dynamics.sample(*dynamics.atom_origins[atom]).gradient is None:
            call, _ = dynamics.atom_origins[atom]
            yield sentence("{} is finite at {} for every {}.", named(call.name), call.arguments[0], since)
