"""A class that a user defined by inequalities at any points x and y and at the solution x*."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import permutations
from typing import Any

from lyapcert.errors import ProblemError
from lyapcert.exact.scalars import Scalar
from lyapcert.model.arithmetic import Arithmetic
from lyapcert.model.forms import Fact, Form, Label, Sample, Title, Vector, fact
from lyapcert.model.properties.base import Property, Wording
from lyapcert.model.sentences import Sentence, Value, listed, sentence, weighted_sum
from lyapcert.model.syntax import (
    Assumption,
    Call,
    CustomClass,
    Node,
    Number,
    Operation,
    Symbol,
    Variable,
    rewritten,
    walk,
)


class UserClass(Property):
    """Each inequality is imposed at every sample, or ordered pair of samples, that has the gradients that it reads."""

    def __init__(self, custom: CustomClass, node: Assumption, values: Sequence[Scalar]) -> None:
        # A built-in property has these as attributes of its class.
        vars(self).update(name=custom.name, subject=custom.subject, parameters=custom.parameters)
        self.inequalities = custom.inequalities
        self.symbols = dict(zip(custom.parameters, values, strict=True))
        super().__init__(node, values)

    def validate(self) -> None:
        """Its parameters may have any sign."""

    def facts(self, subject: Label, samples: Sequence[Sample]) -> Iterator[Fact]:
        for number, relation in enumerate(self.inequalities, 1):
            letters = _letters(relation)
            for chosen in permutations(samples, len(letters)):
                scope = _AtSamples(self.symbols, dict(zip(letters, chosen, strict=True)), samples[0])
                try:
                    form = scope.form(relation.right) - scope.form(relation.left)
                except _NoGradient:
                    continue
                first, *second = (sample.label for sample in chosen or samples[:1])
                title: Title = f"{self.name} {number} of ", subject, " at ", first
                title += (" and ", *second) if second else ()
                yield fact(title, form, equality=relation.sign == "=")

    def depends_on_solution(self, is_summand: bool) -> bool:
        """A summand's f* is its value at the solution, which may differ from one solution to another."""
        roles = ("equilibrium", "optimum") if is_summand else ("equilibrium",)
        return any(isinstance(node, Symbol) and node.role in roles for node in walk(*self.inequalities))

    def adjective(self) -> Sentence:
        return (f"of the class {self.name}",)

    def definition(self, wording: Wording) -> Sentence:
        """The user's inequalities, with the names, the values and the solution at which they are imposed."""
        points, scalars = dict(zip("xy", wording.points, strict=True)), Arithmetic({}, self.symbols)

        def imposed(node: Node) -> Node | None:
            match node:
                case Variable():
                    return points[node.name]
                case Symbol(role="equilibrium"):
                    return wording.solution
                case Symbol(role="optimum"):
                    return Symbol("optimum", wording.name)
                case _ if _is_scalar(node):
                    return Value(scalars.scalar(node))
                case Operation(operator="product", operands=(*factors, last)) if all(map(_is_scalar, factors)):
                    size = scalars.scalar(Operation("product", tuple(factors)))
                    return weighted_sum([(size, rewritten(last, imposed))])
                case Call():
                    return replace(node, name=wording.name, arguments=(rewritten(node.arguments[0], imposed),))
            return None

        stated = listed([rewritten(relation, imposed) for relation in self.inequalities])
        used = [points[letter] for letter in _letters(*self.inequalities)]
        return sentence("{} for all {}", stated, listed(used)) if used else stated


def _is_scalar(node: Node) -> bool:
    """Whether it is made of numbers and the class's parameters alone."""
    parts = walk(node)
    return all(isinstance(x, Number | Operation) or (isinstance(x, Symbol) and x.role == "parameter") for x in parts)


def _letters(*relations: Node) -> list[str]:
    return sorted({node.name for node in walk(*relations) if isinstance(node, Variable)})


class _NoGradient(Exception):
    """The inequality reads a gradient at a point where the function may have none."""


class _AtSamples(Arithmetic):
    """Reads a user's inequality with its x and y at two samples."""

    def __init__(self, symbols: Mapping[str, Scalar], samples: Mapping[str, Sample], solution: Sample) -> None:
        super().__init__({}, symbols)
        self.samples, self.solution = samples, solution

    def evaluate(self, node: Node, offset: int = 0) -> Any:
        if isinstance(node, Symbol) and node.role == "clock":
            raise ProblemError("a class cannot depend on time", node.place)
        return super().evaluate(node, offset)

    def leaf(self, node: Node, offset: int) -> Vector | Form:
        match node:
            case Variable(role="state", order=0) | Symbol(role="equilibrium"):
                return self._sample(node).point
            case Symbol(role="optimum") if self.solution.value is not None:
                return self.solution.value
            case Call(kind="value") if (value := self._sample(node.arguments[0]).value) is not None:
                return value
            case Call(kind="gradient" | "operator"):
                if (gradient := self._sample(node.arguments[0]).gradient) is None:
                    raise _NoGradient
                return gradient
        raise ProblemError("a class speaks of values and gradients at x, y and x* only", node.place)

    def _sample(self, node: Node) -> Sample:
        if isinstance(node, Variable):
            return self.samples[node.name]
        if isinstance(node, Symbol) and node.role == "equilibrium":
            return self.solution
        raise ProblemError("in a class, the argument of a function is x, y or x*", node.place)
