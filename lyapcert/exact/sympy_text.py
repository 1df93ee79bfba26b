"""Trees as text that `sympy.sympify` reads as the same value.

sympify takes some 900 names for its own, such as gamma, S and pi. A parameter with such a name is written
Symbol('gamma'). The names are listed in sympy_names.txt, so that writing a rate need not load SymPy; a test holds the
list against the installed SymPy.
"""

import re
from collections.abc import Sequence
from functools import cache
from keyword import iskeyword
from pathlib import Path

from flint import fmpq, fmpq_poly

from lyapcert.exact.printing import Binding, ScalarPrinter, Written
from lyapcert.exact.terms import Term, raised, total
from lyapcert.exact.tree import Node, Number, Operation, Symbol

Condition = tuple[Node, str, Node]
"""Two sides, and between them one of <, <=, =, >= and >."""


def sympy_text(node: Node) -> str:
    """A tree of numbers, parameters and the clock."""
    return _SympyPrinter().text(node)


def with_plain_names(text: str) -> str:
    """The text with gamma for Symbol('gamma'), so that a rate can be passed back in."""
    return re.sub(r"Symbol\('(\w+)'\)", r"\1", text)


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


@cache
def _taken_names() -> frozenset[str]:
    return frozenset(Path(__file__).with_name("sympy_names.txt").read_text("ascii").split())


def _is_taken(name: str) -> bool:
    """Whether sympify would fail on this name, or read it as something other than a symbol."""
    return not name.isidentifier() or iskeyword(name) or name in _taken_names()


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
        """CRootOf counts a repeated root several times, so its polynomial must be square-free."""
        *coefficients, rank = operands
        numbers = [_term(coefficient) for coefficient in coefficients]
        terms = [c.times(raised(Symbol("clock", "x"), fmpq(degree))) for degree, c in enumerate(numbers) if c.scale]
        written = self.text(total(terms[::-1])).replace("^", "**")
        scales = fmpq_poly([c.scale for c in numbers])
        if any(c.above for c in numbers) or scales.gcd(scales.derivative()).degree() > 0:
            written = f"sqf_part({written})"
        return f"CRootOf({written}, {self.text(rank)})"


def _term(node: Node) -> Term:
    """A signed number as a term's scale, and anything else as its one factor."""
    match node:
        case Number(value=value) if value is not None:
            return Term(value)
        case Operation(operator="negation"):
            return _term(node.operands[0]).negated()
    return Term(fmpq(1), (node,))
