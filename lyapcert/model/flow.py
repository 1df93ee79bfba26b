"""Flows and Itô SDEs. The generator is the time derivative, with Itô's term."""

from collections.abc import Callable, Iterator, Mapping
from functools import cache

from lyapcert.errors import ProblemError
from lyapcert.exact.linear import ONE, Linear
from lyapcert.exact.positivity import regular
from lyapcert.exact.scalars import Scalar, derivative, is_constant, sign, value_at
from lyapcert.exact.time.functions import TIME
from lyapcert.model.dynamics import Dynamics
from lyapcert.model.forms import ATOM, Fact, Form, Term, Vector, constant, dot, norm2, unit_vector
from lyapcert.model.syntax import Call, Diffusion, Node, Problem, Symbol, Variable


class Flow(Dynamics):
    """S dB/dt is one more row in a velocity. In Itô's term the same row stands for S, with |S|^2 = tr(S S^T)."""

    def __init__(self, problem: Problem, symbols: Mapping[str, Scalar]) -> None:
        super().__init__(problem, symbols)
        self.diffusions: dict[int, Diffusion] = {}
        self._trace_facts: list[Fact] = []
        self._hessians: list[tuple[str, Vector, Vector, Vector]] = []
        for name, orders in self.orders.items():
            for order in range(max(orders)):
                node = Variable("state", name, order)
                rest = Vector() if order else self.rest.states[name]
                row = self.new_row(self.show(node) + (f" - {name}*" if rest else ""), (node, 0))
                self.states.extend(row)
                self.values[name, order] = row + rest
        if not self.states:
            raise ProblemError("the equations have no derivative and no iteration index", problem.equations[0].place)
        self.solve_equations(0)
        self.stochastic = bool(self.diffusions)
        for name, orders in self.orders.items():
            if not max(orders) and self._noise_in(self.values[name, 0]):
                raise ProblemError(f"'{name}' is white noise, not a state", problem.equations[0].place)

    def is_auxiliary(self, name: str) -> bool:
        return not max(self.orders[name])

    def can_start_at(self, start: Scalar) -> bool:
        """Drifts may be as singular as 1/t, and the variance of the noise must be integrable."""
        for name, orders in self.orders.items():
            for row, x in self.values[name, max(orders)].items():
                if not regular(x, start, closed=True):
                    damped = (x * x if row in self.diffusions else x) * (TIME - start)
                    if not regular(damped, start, closed=True) or (row in self.diffusions and value_at(damped, start)):
                        return False
        return True

    def leaf(self, node: Node, offset: int) -> Vector | Form:
        match node:
            case Variable() if (node.name, node.order) in self.values:
                return self.values[node.name, node.order]
            case Diffusion():
                for row, known in self.diffusions.items():
                    if known == node:
                        return unit_vector(row)
                vector = self.new_row(self.show(node))
                self.diffusions[max(vector)] = node
                return vector
            case Call(kind="prox" | "resolvent"):
                raise ProblemError(f"{node.kind} belongs in an iteration, not in a flow", node.place)
            case Call() if any(self._noise_in(self.vector(argument)) for argument in node.arguments):
                raise ProblemError("white noise cannot stand inside a function", node.place)
            case Call(kind="hessian") if node.name in self.oracles:
                return self._hessian(
                    node.name, self.vector(node.arguments[0]), self.vector(node.arguments[1]), self.show(node)
                )
        return super().leaf(node, offset)

    def _hessian(self, name: str, point: Vector, direction: Vector, text: str) -> Vector:
        """H(point) direction. Constant multiples of one direction share a row."""
        oracle = self.oracles[name]
        if not direction or oracle.linear:
            return direction * oracle.low if direction else direction
        for known_name, known_point, known, image in self._hessians:
            if (known_name, known_point, known.keys()) == (name, point, direction.keys()):
                ratio = direction[min(known)] / known[min(known)]
                if is_constant(ratio) and known * ratio == direction:
                    return image * ratio
        image = self.new_row(text)
        self._hessians.append((name, point, direction, image))
        oracle.probes.append((text, direction, image))
        return image

    def _noise_in(self, vector: Vector) -> bool:
        return any(row in self.diffusions for row in vector)

    def _drift(self, velocity: Vector) -> Vector:
        return Vector({row: value for row, value in velocity.items() if row not in self.diffusions})

    def _covariation(self, left: Vector, right: Vector) -> Form:
        """d<left, right>/dt beyond the drifts. Different Brownian motions are independent."""
        form = Form()
        for i in left.keys() & self.diffusions.keys():
            for j in right.keys() & self.diffusions.keys():
                if self.diffusions[i].brownian == self.diffusions[j].brownian:
                    form.add({(min(i, j), max(i, j)): left[i] * right[j]})
        return form

    def motion(self) -> Callable[[Term], Form | None]:
        @cache
        def of_row(row: int) -> Vector | None:
            if row in self.fixed_rows:
                return Vector()
            match self.row_origins.get(row, (None, 0))[0]:
                case Variable() as state:
                    return self.values[state.name, state.order + 1]
                case Call(kind="distance") as call:
                    return of_vector(self.vector(call.arguments[0]))
                case Call() as call if (
                    self.oracles[call.name].lipschitz or self.oracles[call.name].twice_differentiable
                ):
                    point = self.vector(call.arguments[0])
                    if (velocity := of_vector(point)) is not None and not self._noise_in(velocity):
                        return self._hessian(call.name, point, velocity, f"d/dt {self.show(call)}")
            return None

        def of_vector(vector: Vector) -> Vector | None:
            total = _explicit_change(vector, Vector())
            for row, factor in vector.items():
                if (velocity := of_row(row)) is None:
                    return None
                total.add(velocity, factor)
            return total

        def of_term(term: Term) -> Form | None:
            if term[0] != ATOM:
                left, right = map(of_row, term)
                if left is None or right is None:
                    return None
                change = dot(self._drift(left), unit_vector(term[1])).add(dot(unit_vector(term[0]), self._drift(right)))
                change.add(self._covariation(left, right))
                return self.at_most(change, self.show(self.distances[term[0]])) if term[0] in self.distances else change
            if term[1] in self.fixed_atoms:
                return Form()
            call, _ = self.atom_origins[term[1]]
            sample, oracle = self.sample(call, 0), self.oracles[call.name]
            if sample.gradient is None or (velocity := of_vector(sample.point)) is None:
                return None
            change = dot(sample.gradient - self.rest.gradients[call.name], self._drift(velocity))
            if spread := self._covariation(velocity, velocity):
                if not oracle.lipschitz:
                    return None
                trace = self.new_atom(f"tr(Sigma hess {call.name}({sample.name}))")
                where = f"of {call.name} along the noise at {sample.name}"
                self._trace_facts.append(Fact(f"least curvature {where}", trace - spread * oracle.low))
                self._trace_facts.append(Fact(f"greatest curvature {where}", spread * oracle.high - trace))
                change.add(trace, ONE / 2)
            return change

        return of_term

    def generator(self, form: Form, motions: Mapping[Term, Form]) -> Form:
        change = _explicit_change(form, Form())
        for term, factor in form.items():
            change.add(motions[term], factor)
        return change

    def noise_facts(self) -> Iterator[Fact]:
        yield from self._trace_facts
        for row, node in self.diffusions.items():
            trace = norm2(unit_vector(row))
            if node.matrix is None:
                yield Fact(f"variance of {self.rows[row]}", constant(self._dimension(node)) - trace, equality=True)
            for bound in self.properties.get(node.matrix or "", []):
                if bound.node.name != "noise":
                    raise ProblemError(f"{bound.node.name} belongs to iterations", bound.node.place, "Use noise(s2).")
                yield Fact(f"variance of {self.rows[row]}", constant(bound.values[0]) - trace)

    def _dimension(self, node: Diffusion) -> Scalar:
        if "dim" not in self.params and "dim" not in self.symbols:
            raise ProblemError(
                "a scalar times a Brownian motion is noise whose trace grows with the dimension",
                node.place,
                "Give it with --set dim=10, or write S*dB and assume S: noise(s2).",
            )
        dimension = self.scalar(Symbol("parameter", "dim"))
        if "dim" not in self.symbols and (getattr(dimension, "q", None) != 1 or sign(dimension) <= 0):
            raise ProblemError("dim must be a positive whole number", self.params["dim"].place)
        return dimension


def _explicit_change(combination: Linear, empty: Linear) -> Linear:
    return empty.add({key: derivative(value) for key, value in combination.items() if not is_constant(value)})
