"""A problem from its typed start: the initial conditions and the first steps, over one Gram matrix.

The conditions are linear relations between the rows, and are substituted into every form. Where they make two points
equal, the function has one value there, and one gradient if it is differentiable.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, combinations, compress
from typing import Any, TypeVar, cast

from flint import fmpq

from lyapcert.errors import ProblemError
from lyapcert.exact.linear import ONE, ZERO, Subspace
from lyapcert.exact.positivity import positive, regular
from lyapcert.exact.scalars import Scalar, as_rational, is_constant, value_at
from lyapcert.model.arithmetic import Arithmetic
from lyapcert.model.basis import MOST_ROWS
from lyapcert.model.dynamics import Dynamics
from lyapcert.model.flow import Flow
from lyapcert.model.forms import ATOM, UNIT, Fact, Form, Term, Vector, constant, dot, fact, unit_vector
from lyapcert.model.frozen import Freezable
from lyapcert.model.sentences import NOUGHT, Value
from lyapcert.model.syntax import (
    At,
    Call,
    Node,
    Operation,
    Problem,
    Relation,
    Symbol,
    Variable,
    difference,
    rewritten,
    squared_norm,
    walk,
)
from lyapcert.model.system import System, by_name
from lyapcert.model.unrolled import Unrolled

Linear = TypeVar("Linear", Form, Vector)

DEFAULT_REFERENCES = ("distance", "measure", "sum")
"""What a bound may be a multiple of where the problem does not say, in the order of preference."""


def typed_origin(system: System) -> Scalar | None:
    """The time at which the problem says that it starts, if it does.

    An iteration starts when the latest iterate that a condition names is among the free ones. That is not before 0,
    unless a named iterate would otherwise lie before the start.
    """
    problem, dynamics, arithmetic = system.problem, system.dynamics, Arithmetic(dict(system.problem.params), {})
    if system.clock.step:
        named = [node for node in walk(*problem.initial) if isinstance(node, At)]
        states = [node for node in named if not dynamics.is_auxiliary(node.variable.name)]
        present = dynamics.first_step + dynamics.lookback
        if not states:
            return None
        indices = [(arithmetic.scalar(at.time) - present, dynamics.orders[at.variable.name]) for at in states]
        latest_is_free = max(index + 1 - max(orders) for index, orders in indices)
        none_is_past = min(index - min(orders) for index, orders in indices)
        return max(latest_is_free, min(ZERO, none_is_past))
    named = [node for node in walk(*problem.initial, *filter(None, [problem.relative_to])) if isinstance(node, At)]
    typed = {at.time if _is_arbitrary(problem, at.time) else arithmetic.scalar(at.time): at for at in named}
    if len(typed) > 1:
        remedy = "State them all at the time at which the solution starts."
        raise ProblemError("the initial data are taken at different times", list(typed.values())[1].place, remedy)
    return next((time for time in typed if not isinstance(time, Node)), None)


def default_origin(system: System, earliest: Scalar | None = None) -> fmpq:
    """The typed start or, if there is none, the first time at which the equations make sense.

    A flow with no typed time starts at `earliest`, where its theorem does.
    """
    if (typed := typed_origin(system)) is not None:
        if not isinstance(typed, fmpq):
            raise ProblemError("the time of the start must be a rational number", system.problem.initial[0].place)
        return typed
    dynamics = system.dynamics
    if earliest is not None and not system.clock.step:
        return as_rational(earliest)
    first = max(0, -dynamics.first_step - dynamics.lookback)
    for origin in map(fmpq, range(first, first + MOST_ROWS)):
        is_regular = all(regular(x, origin, system.clock.imposes_at_start) for x in dynamics.reciprocals)
        if (
            is_regular
            and dynamics.has_solutions_from(origin)
            and (not system.clock.step or dynamics.can_start_at(origin + dynamics.lookback))
            and all(positive(x, origin, True) for x in dynamics.steps)
        ):
            return origin
    return fmpq(first)


def _is_arbitrary(problem: Problem, time: Node) -> bool:
    return isinstance(time, Symbol) and time.name not in dict(problem.params)


def reference_tree(system: System, reference: str, origin: fmpq) -> Node:
    """The problem's own `relative_to`, or one of the defaults, at the start."""
    dynamics, given = system.dynamics, system.problem.relative_to
    if (reference == "given") != (given is not None) or reference not in ("given", *DEFAULT_REFERENCES):
        raise ProblemError(f"this problem's bound cannot be relative to {reference!r:.40}")
    name = dynamics.first_state()
    newest = (max(dynamics.orders[name]) - 1 + dynamics.first_step + dynamics.lookback) * system.clock.step
    distance = squared_norm(difference(Variable("state", name, newest), Symbol("equilibrium", name)))
    measure = dynamics.later(system.measure_node, _steps_before_measure(system))
    trees = {"distance": distance, "measure": measure, "sum": Operation("sum", (measure, distance))}
    return _at_origin(system, dynamics.at_time(given or trees[reference], origin), origin)


def _steps_before_measure(system: System) -> int:
    """How many steps pass until all that the measure reads exists. One that holds x[k-1] may have no value at first."""
    dynamics = system.dynamics
    present = dynamics.first_step + dynamics.lookback
    read = [node for node in walk(system.measure_node) if isinstance(node, Variable) and node.name in dynamics.orders]
    return max([0, *(present + min(dynamics.orders[node.name]) - node.order for node in read)]) * system.clock.step


def _at_origin(system: System, node: Node, origin: fmpq) -> Any:
    """In a flow, the tree with the origin in place of each time, which may have been an arbitrary one."""
    if system.clock.step:
        return node
    return rewritten(node, lambda part: At(part.variable, Value(origin)) if isinstance(part, At) else None)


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
        self.conditions = [_at_origin(system, condition, origin) for condition in problem.initial]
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
        at_origin = self.dynamics.coefficient_at
        return type(combination)().add({key: at_origin(x, self.origin) for key, x in combination.items()})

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
