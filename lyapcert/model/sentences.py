"""What theorems and proofs are made of: words, with formulas between them as trees.

The formulas hold exact values, so a printer never has to parse anything.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from string import Formatter
from typing import Literal

from lyapcert.exact.linear import ZERO
from lyapcert.exact.scalars import Scalar, text
from lyapcert.model.syntax import Node, Number, Operation, Relation, Symbol

Sentence = tuple[str | Node, ...]
NOUGHT = Number(ZERO)


@dataclass(frozen=True)
class Value(Node):
    """An exact number, function of time or formula.

    The statement stays true if a printer rounds it towards `slack`. With no slack it must be printed exactly.
    """

    scalar: Scalar
    slack: Literal["up", "down"] | None = None


@dataclass(frozen=True)
class Reference(Node):
    """What a corollary's bound is a multiple of. It is printed as its tree, and evaluated as one number."""

    tree: Node


@dataclass(frozen=True)
class Own(Node):
    """A name that the theorem or its proof introduces, such as V or V(0). It gives way if the problem uses it too."""

    name: str
    arguments: tuple[Node, ...] = ()


def named(name: str) -> Node:
    """One of the problem's names, such as that of a function."""
    return Symbol("parameter", name)


def sentence(template: str, *formulas: Node | Sentence) -> Sentence:
    """The template with a formula, or a part of a sentence, in each of its slots {} or {0}."""
    parts: list[str | Node] = []
    in_turn = iter(formulas)
    for words, slot, _, _ in Formatter().parse(template):
        parts.append(words)
        if slot is not None:
            filling = formulas[int(slot)] if slot else next(in_turn)
            parts.extend(filling if isinstance(filling, tuple) else [filling])
    return tuple(part for part in parts if part != "")


def listed(items: Sequence[Node | Sentence]) -> Sentence:
    """a, b and c"""
    slots = ["{}"] * len(items)
    return sentence(" and ".join(filter(None, [", ".join(slots[:-1]), *slots[-1:]])), *items)


def is_written_negative(value: Scalar) -> bool:
    """Whether the value is printed with a minus in front. A formula in parameters may have no known sign."""
    return text(value).startswith("-")


def weighted_sum(terms: Iterable[tuple[Scalar, Node | None]]) -> Node:
    """The sum of coefficient * item. An item of None stands for 1, and terms that are zero are left out."""
    written: list[Node] = []
    for coefficient, item in terms:
        if coefficient:
            negative = is_written_negative(coefficient)
            size = Value(-coefficient if negative else coefficient)
            term: Node = size if item is None else item if size.scalar == 1 else Operation("product", (size, item))
            if negative:
                written.append(Operation("negation", (term,)))
            else:
                written.extend(term.operands if isinstance(term, Operation) and term.operator == "sum" else [term])
    return Operation("sum", tuple(written)) if len(written) > 1 else written[0] if written else NOUGHT


def inequality(terms: Sequence[tuple[Scalar, Node | None]]) -> Relation:
    """sum(coefficient * item) >= 0, with the negative terms moved to the right-hand side."""
    left = [(coefficient, item) for coefficient, item in terms if not is_written_negative(coefficient)]
    right = [(-coefficient, item) for coefficient, item in terms if is_written_negative(coefficient)]
    return Relation(weighted_sum(left), ">=", weighted_sum(right))
