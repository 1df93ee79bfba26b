"""A problem made ready for proofs: its terms, its generator, its measure and its named facts."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import lru_cache
from itertools import combinations_with_replacement
from typing import TypeVar

from flint import fmpq

from lyapcert.errors import ProblemError
from lyapcert.exact.budget import metered
from lyapcert.exact.scalars import Scalar, Unsupported, is_constant
from lyapcert.model.clock import CLOCKS
from lyapcert.model.dynamics import Dynamics
from lyapcert.model.flow import Flow
from lyapcert.model.forms import ATOM, UNIT, Fact, Form, Power, Term, constant
from lyapcert.model.iteration import Iteration
from lyapcert.model.syntax import Call, Node, Operation, Problem, Symbol

Named = TypeVar("Named", Fact, Power)


class System:
    """Built once from a problem, and only read afterwards. `symbols` stand in for parameters."""

    def __init__(self, problem: Problem, symbols: Mapping[str, Scalar] | None = None) -> None:
        self.problem, self.clock = problem, CLOCKS[problem.clock]
        try:
            with metered():
                self._build(symbols or {})
        except RecursionError:
            raise ProblemError("the parameters are nested too deeply", None, "Write their values out.") from None
        except Unsupported as reason:
            raise ProblemError(str(reason)) from None

    def _build(self, symbols: Mapping[str, Scalar]) -> None:
        problem = self.problem
        self.dynamics = dynamics = (Flow if problem.clock == "t" else Iteration)(problem, symbols)
        self.measure_node = problem.measure or _default_measure(dynamics)
        self.measure = dynamics.form(self.measure_node)
        self.given = dynamics.form(problem.lyapunov) if problem.lyapunov else None
        self.rows, self.atoms = dynamics.rows, dynamics.atoms
        rows = [row for row in range(len(self.rows)) if row in dynamics.row_origins and row not in dynamics.distances]
        moving = [(ATOM, atom) for atom in dynamics.atom_origins] + list(combinations_with_replacement(rows, 2))
        moving += [(row, row) for row in dynamics.distances]
        self._present = {*dynamics.fixed_rows, *rows}, len(self.atoms)
        if not all(map(self.is_present, self.measure)):
            raise ProblemError("a measure cannot use Hessians or white noise", self.measure_node.place)
        motion = dynamics.motion()
        self.motions = {
            term: change
            for term in dict.fromkeys([*moving, UNIT, *(self.given or ())])
            if self.is_present(term) and (change := motion(term)) is not None
        }
        self.family = [term for term in moving if term in self.motions]
        """The terms over which V is searched."""
        for term in self.given or ():
            if term not in self.motions:
                raise ProblemError(
                    f"V cannot use {self.name(term)}: the assumptions do not let it be differentiated",
                    problem.lyapunov.place if problem.lyapunov else None,
                    "A gradient needs smooth(L) and a point free of noise; a value at a noisy point needs smooth(L).",
                )
        self.facts = _named(fact for fact in dynamics.facts() if fact.form)
        self.powers = _named(
            power
            for oracle in dynamics.oracles.values()
            for power in oracle.powers()
            if isinstance(power.exponent, fmpq)
        )
        """What a Łojasiewicz exponent other than 1/2 says. No linear fact holds it."""
        self.present_facts = {
            name: fact for name, fact in self.facts.items() if all(self.is_present(term) for term in fact.form)
        }
        """The facts about what V and the measure can see."""
        forms = [self.measure, *self.motions.values(), *(fact.form for fact in self.facts.values())]
        forms += [form for power in self.powers.values() for form in (power.upper, power.base)]
        points = [sample.point for oracle in dynamics.oracles.values() for sample in oracle.samples]
        self.varying = {
            value for part in (*forms, *points) for value in part.values() if not is_constant(value)
        } | dynamics.steps
        """The coefficients that depend on time."""
        self.noisy = any(UNIT in fact.form for fact in self.facts.values())

    def generator(self, form: Form) -> Form:
        return self.dynamics.generator(form, self.motions)

    def change(self, function: Scalar) -> Scalar:
        """The generator on a function of time: its derivative, or its forward difference."""
        return self.generator(constant(function)).at({UNIT: 1})

    def is_present(self, term: Term) -> bool:
        rows, atoms = self._present
        if term[0] == ATOM:
            return term[1] < atoms
        return (term[0] in rows and term[1] in rows) or self._is_distance(term)

    def _is_distance(self, term: Term) -> bool:
        return term[0] == term[1] and term[0] in self.dynamics.distances

    def name(self, term: Term) -> str:
        """The term in the notation of measures."""
        if term[0] == ATOM:
            return self.atoms[term[1]]
        if self._is_distance(term):
            return self.dynamics.show(self.dynamics.distances[term[0]])
        left, right = self.rows[term[0]], self.rows[term[1]]
        return f"|{left}|^2" if term[0] == term[1] else f"<{left}, {right}>"


@lru_cache(maxsize=32)
def system_of(problem: Problem) -> System:
    """The search and the checker ask for the same system in turn."""
    return System(problem)


def _named(facts: Iterable[Named]) -> dict[str, Named]:
    """A property that is stated twice gives two facts of one name."""
    named: dict[str, Named] = {}
    for fact in facts:
        while fact.name in named:
            fact = replace(fact, name=fact.name + " again")
        named[fact.name] = fact
    return named


def _default_measure(dynamics: Dynamics) -> Node:
    """f(x) - f* where there is one function and a state that tends to its minimiser, else |x - x*|^2."""
    [oracle, *others], resting = dynamics.oracles.values(), dynamics.resting_states()
    if oracle.is_function and not others and resting:
        value = Call("value", oracle.name, (dynamics.current(resting[0]),))
        return Operation("sum", (value, Operation("negation", (Symbol("optimum", oracle.name),))))
    name = min(dynamics.orders, key=lambda name: (dynamics.is_auxiliary(name), name not in resting))
    error = Operation("sum", (dynamics.current(name), Operation("negation", (Symbol("equilibrium", name),))))
    return Operation("inner", (error, error))
