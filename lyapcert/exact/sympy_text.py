"""Trees as text that `sympy.sympify` reads as the same value. SymPy is loaded only if a tree names a parameter."""

import builtins
from collections.abc import Sequence
from keyword import iskeyword
from types import BuiltinFunctionType

from flint import fmpq

from lyapcert.exact.printing import Binding, ScalarPrinter, Written
from lyapcert.exact.terms import Term, raised, total
from lyapcert.exact.tree import Node, Number, Operation, Symbol

Condition = tuple[Node, str, Node]
"""Two sides, and between them one of <, <=, =, >= and >."""


def sympy_text(node: Node) -> str:
    """A tree of numbers, parameters and the clock."""
    return _SympyPrinter().text(node)


def piecewise_text(cases: Sequence[tuple[Sequence[Condition], Node]]) -> str:
    """A value by cases, of which the first whose conditions all hold counts.

    The cases must cover all that can occur, for the last one's conditions are not written.
    """
    written = [(sympy_text(value), conditions) for conditions, value in cases]
    otherwise = written[-1][0]
    while written and written[-1][0] == otherwise:
        written.pop()
    earlier = "".join(f"({value}, {_all_of(conditions)}), " for value, conditions in written)
    return f"Piecewise({earlier}({otherwise}, True))" if earlier else otherwise


def _all_of(conditions: Sequence[Condition]) -> str:
    sides = [(sympy_text(left), sign, sympy_text(right)) for left, sign, right in conditions]
    parts = [f"Eq({left}, {right})" if sign == "=" else f"{left} {sign} {right}" for left, sign, right in sides]
    return f"And({', '.join(parts)})" if len(parts) > 1 else parts[0] if parts else "True"


def _is_taken(name: str) -> bool:
    """Whether sympify would fail on this name, or read it as one of its own objects or of Python's functions."""
    import sympy
    from sympy.assumptions.ask import AssumptionKeys

    if not name.isidentifier() or iskeyword(name) or isinstance(vars(builtins).get(name), BuiltinFunctionType):
        return True
    known = getattr(sympy, name) if name in sympy.__all__ else None
    return callable(known) or isinstance(known, sympy.Basic | AssumptionKeys)


class _SympyPrinter(ScalarPrinter):
    def write(self, node: Node) -> Written:
        match node:
            case Symbol(role="parameter") if _is_taken(node.name):
                return f"Symbol({node.name!r})", Binding.ATOM
            case Number(value=None):
                return "oo", Binding.ATOM
            case Operation(operator="min" | "max"):
                return f"{node.operator.title()}({', '.join(map(self.text, node.operands))})", Binding.ATOM
            case Operation(operator="root"):
                return self._root(*node.operands), Binding.ATOM
        return super().write(node)

    def _root(self, *operands: Node) -> str:
        """CRootOf takes a polynomial in a variable of its own."""
        *coefficients, rank = operands
        terms = [
            _term(coefficient).times(raised(Symbol("clock", "x"), fmpq(degree)))
            for degree, coefficient in enumerate(coefficients)
            if coefficient != Number(fmpq(0))
        ]
        return f"CRootOf({self.text(total(terms[::-1])).replace('^', '**')}, {self.text(rank)})"


def _term(node: Node) -> Term:
    match node:
        case Number(value=value) if value is not None:
            return Term(value)
        case Operation(operator="negation"):
            return _term(node.operands[0]).negated()
    return Term(fmpq(1), (node,))
