"""A problem from its typed start: the initial conditions and the first steps, over one Gram matrix.

The conditions are linear relations between the rows, and are substituted into every form. Where they make two points
equal, the function has one value there, and one gradient if it is differentiable.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, combinations, compress
from typing import TypeVar, cast

from flint import fmpq

from lyapcert.errors import ProblemError
from lyapcert.exact.linear import ONE, Subspace
from lyapcert.exact.scalars import Scalar, is_constant, value_at
from lyapcert.model.dynamics import Dynamics
from lyapcert.model.flow import Flow
from lyapcert.model.forms import ATOM, UNIT, Fact, Form, Term, Vector, constant, dot, fact, unit_vector
from lyapcert.model.frozen import Freezable
from lyapcert.model.origin import at_origin
from lyapcert.model.sentences import NOUGHT
from lyapcert.model.syntax import (
    At,
    Call,
    Node,
    Relation,
    Symbol,
    walk,
)
from lyapcert.model.system import System, by_name
from lyapcert.model.unrolled import Unrolled

Linear = TypeVar("Linear", Form, Vector)


class _InitialData(Dynamics):
    """Adds x[0], x'(0), arbitrary vectors and constant points to what a dynamics can evaluate."""

    named_vectors: dict[Node, Vector]

    def leaf(self, node: Node, offset: int) -> Vector | Form:
        match node:
            case At() if node.variable.name not in self.orders:
                raise ProblemError(f"'{node.variable.name}' is no state of the equations", node.place)
            case At() if (value := self.state_at(node)) is not None:
                return value
            case At() | Symbol(role="vector" | "point"):
                if node not in self.named_vectors:
                    self.named_vectors[node] = self.new_row(self.label(node))
                return self.named_vectors[node]
        return super().leaf(node, offset)

    def state_at(self, node: At) -> Vector | None:
        """None for an iterate from before the start, of which the equations say nothing."""
        raise NotImplementedError

    def coefficient_at(self, coefficient: Scalar, origin: fmpq) -> Scalar:
        """A coefficient of one of these forms, as a number."""
        raise NotImplementedError

    def noise_facts_at_start(self) -> Iterable[Fact]:
        """What the noise of the first steps obeys."""
        raise NotImplementedError


class _FlowStart(_InitialData, Flow):
    """Coefficients stay functions of time, since the equations may have a pole at the start."""

    def state_at(self, node: At) -> Vector:
        if (node.variable.name, node.variable.order) not in self.values:
            raise ProblemError("the equations do not reach this derivative", node.place)
        return self.values[node.variable.name, node.variable.order]

    def coefficient_at(self, coefficient: Scalar, origin: fmpq) -> Scalar:
        return _limit(coefficient, origin)

    def noise_facts_at_start(self) -> Iterable[Fact]:
        return ()


class _IterationStart(_InitialData, Unrolled):
    def state_at(self, node: At) -> Vector | None:
        index = self.scalar(node.time)
        if not isinstance(index, fmpq) or index.q != 1:
            raise ProblemError("the index of an iterate must be a whole number", node.place)
        return self.vector(node.variable, int(index.p)) if self.has_iterate(node.variable.name, int(index.p)) else None

    def coefficient_at(self, coefficient: Scalar, origin: fmpq) -> Scalar:
        if not is_constant(coefficient):  # it would be unknown to which step it belongs
            raise ProblemError("a coefficient of the first steps still depends on k")
        return coefficient

    def noise_facts_at_start(self) -> Iterable[Fact]:
        return self.noise_facts()


class Start(Freezable):
    """What is known at `time` of a solution that starts at `origin` and obeys the problem's initial conditions.

    A flow is not followed, so its time must be its origin. With a time of None, only the conditions are read.
    """

    def __init__(self, system: System, origin: fmpq, time: fmpq | None, reference: Node | None = None) -> None:
        problem, steps = system.problem, system.clock.step
        self.origin, self.time = origin, origin if time is None else time
        if not steps and self.time != origin:
            raise ProblemError("a flow's corollary holds from the time at which it starts")
        self.conditions = [at_origin(system, condition, origin) for condition in problem.initial]
        self.reference_tree, self._relations = reference or NOUGHT, Subspace()
        self.dynamics: _InitialData = _IterationStart(problem, int(origin.p)) if steps else _FlowStart(problem, {})
        self.dynamics.named_vectors = {}
        self._require_single_values(*self.conditions, *filter(None, [problem.relative_to]))
        for condition in self.conditions:
            self._impose(condition)
        for forced in self.dynamics.forced_at(origin):
            self._relations.impose(forced)
        trees = {term: system.tree(term) for term in system.motions if term != UNIT and time is not None}
        terms = {term: self.dynamics.form(tree, int(self.time.p) * steps) for term, tree in trees.items() if tree}
        size = self.dynamics.form(reference) if reference else Form()
        equal_values = list(self._merge_equal_points())
        self._require_consistency()
        self.terms = {UNIT: constant(ONE)} | {term: self._at_start(form) for term, form in terms.items()}
        """The value at `time` of each term that V may hold."""
        self.reference = self._at_start(size)
        """What the bound is to be a multiple of."""
        self.facts = by_name(self._facts(equal_values)) if time is not None else {}
        self.rows, self.atoms = ([label.name for label in part] for part in (self.dynamics.rows, self.dynamics.atoms))
        self.freeze()

    def value_of(self, form: Form) -> Form:
        """A form of the system, such as V, at `time`."""
        total = Form()
        for term, coefficient in form.items():
            total.add(self.terms[term], _limit(coefficient, self.time))
        return total

    def name(self, term: Term) -> str:
        """The term, for a message."""
        return self.atoms[term[1]] if term[0] == ATOM else f"<{self.rows[term[0]]}, {self.rows[term[1]]}>"

    def _require_single_values(self, *typed: Node) -> None:
        """A gradient would otherwise stand, unsaid, for the subgradient that a prox happens to give."""
        oracles = self.dynamics.oracles
        for node in walk(*typed):
            is_gradient = isinstance(node, Call) and node.kind in ("gradient", "operator")
            if is_gradient and (name := cast(Call, node).name) in oracles and not oracles[name].single_valued:
                raise ProblemError(f"'{name}' may have many subgradients or values at a point", node.place)

    def _impose(self, condition: Relation) -> None:
        dynamics = self.dynamics
        for node in walk(condition):
            if isinstance(node, Symbol) and node.role in ("clock", "parameter") and not _is_set_name(condition, node):
                self._require_constant(node)
        left = dynamics.vector(condition.left)
        if condition.sign == "in":
            self._place_in_set(condition, left)
            right = left
        elif condition.sign == "=":
            right = dynamics.vector(condition.right)
        else:
            raise ProblemError("an initial condition is an equation, or says that a point is in a set", condition.place)
        if dynamics.depends_on_noise(left) or dynamics.depends_on_noise(right):
            raise ProblemError("an initial condition cannot depend on the noise", condition.place)
        self._relations.impose(self._limit(left - right))

    def _require_constant(self, symbol: Symbol) -> None:
        if not is_constant(self.dynamics.at_any_time().scalar(symbol)):
            remedy = "Write its value at the start."
            raise ProblemError(f"in an initial condition, '{symbol.name}' cannot depend on time", symbol.place, remedy)

    def _place_in_set(self, condition: Relation, point: Vector) -> None:
        """At a point of a convex set, 0 is a subgradient of its indicator."""
        oracle = self.dynamics.oracles.get(condition.right.name) if isinstance(condition.right, Symbol) else None
        if oracle is None or not any(known.is_set for known in oracle.properties):
            remedy = "Name a set onto which the equations project."
            raise ProblemError("this is no set of the problem", condition.right.place, remedy)
        call = Call("value", oracle.name, (condition.left,))
        self.dynamics.new_sample(call, 0, self.dynamics.label(condition.left), point, Vector())

    def _merge_equal_points(self) -> Iterator[Fact]:
        """Equate the gradients at equal points, which may make later points equal. Yields the equal values."""
        pairs = [
            (oracle, *pair) for oracle in self.dynamics.oracles.values() for pair in combinations(oracle.samples, 2)
        ]
        is_growing = True
        while is_growing:
            equal = [not self._relations.reduce(self._limit(p.point - q.point)) for _, p, q in pairs]
            for oracle, p, q in compress(pairs, equal):
                if oracle.single_valued and p.gradient is not None and q.gradient is not None:
                    self._relations.impose(self._limit(p.gradient - q.gradient))
                if p.value is not None and q.value is not None:
                    yield fact(
                        (f"equal values of {oracle.name} at ", p.label, " and ", q.label),
                        p.value - q.value,
                        equality=True,
                    )
            pairs, is_growing = [pair for pair, same in zip(pairs, equal, strict=True) if not same], any(equal)

    def _require_consistency(self) -> None:
        """Points typed as numbers are not zero, and two that were typed differently are not equal."""
        points = [
            (node.name, self._relations.reduce(vector))
            for node, vector in self.dynamics.named_vectors.items()
            if isinstance(node, Symbol) and node.role == "point" and not any(map(str.isalpha, node.name))
        ]
        for (first, one), (second, other) in combinations([*points, ("0", Vector())], 2):
            if one == other:
                cause = f"the initial conditions contradict each other, or the equations: they give {first} = {second}"
                raise ProblemError(cause, self.dynamics.problem.initial[-1].place, "Leave one of them out.")

    def _facts(self, equal_values: list[Fact]) -> Iterator[Fact]:
        """Each once. Those of a flow's derivatives need not hold at the start itself, and are left out."""
        dynamics = self.dynamics
        dynamics.add_subgradients()
        for oracle in dynamics.oracles.values():
            oracle.probes.clear()
            for sample in oracle.samples:
                self._limit(sample.point)
        noise = dynamics.noise_facts_at_start()
        seen = set()
        for known in chain(*(oracle.linear() for oracle in dynamics.oracle_facts()), noise, equal_values):
            form = self._at_start(known.form)
            if form and (key := (frozenset(form.items()), known.equality)) not in seen:
                seen.add(key)
                yield replace(known, form=form)

    def _limit(self, combination: Linear) -> Linear:
        number = self.dynamics.coefficient_at
        return type(combination)().add({key: number(x, self.origin) for key, x in combination.items()})

    def _at_start(self, form: Form) -> Form:
        """The form at the origin, in the rows that the conditions leave free."""
        solved, total = self._relations.pivots, Form()
        for term, coefficient in self._limit(form).items():
            if term[0] == ATOM or (term[0] not in solved and term[1] not in solved):
                total.add({term: coefficient})
            else:
                total.add(dot(*(self._relations.reduce(unit_vector(row)) for row in term)), coefficient)
        return total


def _is_set_name(condition: Relation, node: Node) -> bool:
    return condition.sign == "in" and node is condition.right


def _limit(function: Scalar, time: fmpq) -> Scalar:
    if (value := value_at(function, time)) is None:
        raise ProblemError(f"a coefficient is infinite at the start, t = {time}")
    return value
