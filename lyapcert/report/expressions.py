"""Products of exact values as a person would write them, with long numbers rounded in a direction that is proved."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal

from flint import arb, fmpq

from lyapcert.exact.algebraic.numbers import Algebraic
from lyapcert.exact.linear import ONE
from lyapcert.exact.positivity import nonnegative
from lyapcert.exact.scalars import Scalar, Unsupported, enclose, is_constant, leading, precision, text, value_at
from lyapcert.exact.time.functions import TimeFunction
from lyapcert.language import read_scalar
from lyapcert.model.arithmetic import Arithmetic
from lyapcert.model.printing import show
from lyapcert.model.syntax import Node, Number, Operation, Symbol, walk

DIGITS = 6
_LONGEST = {True: 9, False: 16}
"""Characters in a number that is shown exactly, by whether it is rational."""


def decimal(value: Scalar, up: bool) -> Decimal:
    """A constant, or a ball, to six significant digits, rounded up or down."""
    if not isinstance(value, fmpq):
        with precision(256):
            ball = value if isinstance(value, arb) else enclose(value)
            mantissa, exponent = (ball.upper() if up else ball.lower()).man_exp()
        value = fmpq(mantissa) * fmpq(2) ** int(exponent)
    context = Context(DIGITS, ROUND_CEILING if up else ROUND_FLOOR)
    return context.divide(Decimal(int(value.p)), Decimal(int(value.q))).normalize(context)


def whole_decimal(value: fmpq) -> Decimal | None:
    """The number as a decimal, if it is one of at most 20 digits."""
    context = Context(20)
    digits = context.divide(Decimal(int(value.p)), Decimal(int(value.q))).normalize(context)
    return digits if _exact(digits) == value else None


def decimal_text(digits: Decimal) -> str:
    """With no plus in an exponent, which would read as a sum."""
    return format(digits, "f" if -5 < digits.adjusted() < 7 else "e").replace("e+", "e")


def _exact(value: Decimal) -> fmpq:
    return fmpq(*value.as_integer_ratio())


def _is_numeric(value: Scalar) -> bool:
    """A formula in ranging parameters is not, and is always written exactly."""
    return isinstance(value, int | fmpq | Algebraic | TimeFunction)


def _is_long(value: Scalar) -> bool:
    return _is_numeric(value) and len(text(value)) > _LONGEST[isinstance(value, fmpq)]


def _as_decimal(value: Scalar) -> str | None:
    """The digits of a number that is long as a fraction and short as a decimal."""
    if not isinstance(value, fmpq) or (value.q < 1000 and abs(value.p) < (10**7 if value.q == 1 else 1000)):
        return None
    digits = decimal(value, up=True)
    return decimal_text(digits) if _exact(digits) == value else None


def grouped(written: str) -> str:
    """In parentheses, unless it is one name, number or call."""
    depth = 0
    for character in written:
        depth += (character in "([") - (character in ")]")
        if not depth and character in " +-/^":
            return f"({written})"
    return f"({written})" if written[0].isdigit() and any(map(str.isalpha, written)) else written


def total(terms: Sequence[str]) -> str:
    signed = "".join(f" - {term[1:]}" if term[0] == "-" else f" + {term}" for term in terms[1:])
    return terms[0] + signed if terms else "0"


class Writer:
    """Writes scalars for times after `start`, and remembers whether it rounded any."""

    def __init__(self, clock: str, start: fmpq) -> None:
        self.clock, self.start, self.rounded = clock, start, False

    def number(self, value: Scalar, up: bool) -> Scalar:
        """The constant itself if it is short, or a decimal on the given side of it."""
        if not _is_long(value):
            return value
        near = _exact(decimal(value, up))
        self.rounded |= near != value
        return near

    def above(self, function: Scalar, t: fmpq) -> Scalar:
        """The function's value at t or, where that has no exact form, a decimal above it."""
        try:
            return value_at(function, t)
        except Unsupported:
            self.rounded = True
            with precision(256):
                return _exact(decimal(enclose(function, t), up=True))

    def product(self, scale: Scalar, factors: Sequence[str] = (), up: bool | None = True) -> str:
        """The scale, rounded up, down or not at all, times factors that are already text."""
        if not _is_numeric(scale):
            return self._product([self._tree(scale)], factors)
        coefficient = leading(scale)[1] if scale else ONE
        if up is None or not _is_long(coefficient):
            return self._product([self._shortened(scale, up)], factors)
        first = self._tree(self.number(coefficient, up) if is_constant(scale) else coefficient)
        return self._product(
            [first if is_constant(scale) else self._shortened(scale, up, [first, self._tree(scale / coefficient)])],
            factors,
        )

    def times(self, scales: Sequence[Scalar], factors: Sequence[str] = ()) -> str:
        """Like `product`, also where no one scalar holds them all: a formula in parameters and a root of time."""
        formula, function = (
            math.prod((x for x in scales if _is_numeric(x) == numeric), start=ONE) for numeric in (False, True)
        )
        try:
            return self.product(formula * function, factors)
        except Unsupported:
            return self._product([self._tree(formula), self._tree(function)], factors)

    def raised(self, base: str, exponent: Scalar) -> str:
        if exponent == fmpq(1, 2):
            return f"sqrt{base}" if base[0] == "(" and grouped(base) == base else f"sqrt({base})"
        return base if exponent == 1 else f"{grouped(base)}^{grouped(self.product(exponent, up=None))}"

    def _tree(self, value: Scalar) -> Node:
        written = text(value, self.clock)
        parameters = frozenset(re.findall(r"[^\W\d]\w*", written)) - {self.clock, "sqrt", "root"}
        return _folded(read_scalar(written, self.clock, parameters))

    def _shortened(self, value: Scalar, up: bool | None, factors: Sequence[Node] = ()) -> Node:
        """Each long number in turn is rounded to the side that provably moves the whole in the wanted direction."""
        if up is not None and is_constant(value):
            return self._tree(self.number(value, up))
        tree = Operation("product", tuple(factors)) if factors else self._tree(value)
        for node in list(_constants(tree)) if up is not None else ():
            if _is_long(constant := _value(node)):
                for side in (True, False):
                    near = _exact(decimal(constant, side))
                    trial = _replaced(tree, node, self._tree(near))
                    try:
                        excess = _value(trial) - value
                    except (Unsupported, ValueError):
                        break
                    if nonnegative(excess if up else -excess, self.start):
                        tree, self.rounded = trial, self.rounded or near != constant
                        break
        return tree

    def _product(self, nodes: Sequence[Node], factors: Sequence[str] = ()) -> str:
        pieces = [piece for node in nodes for piece in _factors(node, 1)]
        scale = _rational_part(pieces)
        others = [(node, side) for node, side in pieces if not isinstance(node, Number)]
        alone = len(others) == 1 and others[0][1] > 0 and scale == 1 and not factors
        above = [self._factor(node, alone) for node, side in others if side > 0] + list(factors)
        below = [self._factor(node) for node, side in others if side < 0]
        top, bottom = (digits, "1") if (digits := _as_decimal(abs(scale))) else (str(abs(scale.p)), str(scale.q))
        if factors and bottom != "1" and not below and top != "1":
            top, bottom = f"({top}/{bottom})", "1"
        written = self._joined(top, above)
        if below or bottom != "1":
            divisor = self._joined(bottom, below)
            written += f"/({divisor})" if len(below) + (bottom != "1") > 1 else f"/{divisor}"
        return f"-{written}" if scale < 0 else written

    def _joined(self, number: str, factors: list[str]) -> str:
        if number == "1" and factors:
            return " ".join(factors)
        tight = number.isdigit() and factors and factors[0].split("^")[0] == self.clock
        rest = re.sub(r"^([\d.]+)\^", r"(\1)^", " ".join(factors))
        return number + ("" if tight or not factors else " ") + rest

    def _factor(self, node: Node, alone: bool = False) -> str:
        match node:
            case Operation(operator="sum"):
                written = total([self._product([term]) for term in node.operands])
                return written if alone else f"({written})"
            case Operation(operator="power") if not _is_number(node.operands[1]):
                return "^".join(grouped(self._product([operand])) for operand in node.operands)
            case Operation(operator="power"):
                return self.raised(self._product(node.operands[:1]), _value(node.operands[1]))
            case Operation():
                return f"{node.operator}({', '.join(self._product([operand]) for operand in node.operands)})"
        return show(node, self.clock)


def _is_number(node: Node) -> bool:
    return not any(isinstance(part, Symbol) for part in walk(node))


def _value(node: Node) -> Scalar:
    return Arithmetic({}, {}).scalar(node)


def _folded(node: Node) -> Node:
    """A product's rational factors as one number in front, so that they are rounded together."""
    if not isinstance(node, Operation) or node.operator == "root":
        return node
    if node.operator not in ("product", "quotient"):
        return replace(node, operands=tuple(map(_folded, node.operands)))
    pieces = list(_factors(node, 1))
    rest = [
        _folded(piece) if side > 0 else Operation("quotient", (Number(ONE), _folded(piece)))
        for piece, side in pieces
        if not isinstance(piece, Number)
    ]
    return Operation("product", (Number(_rational_part(pieces)), *rest))


def _rational_part(pieces: Sequence[tuple[Node, int]]) -> fmpq:
    return math.prod((fmpq(node.value) ** side for node, side in pieces if isinstance(node, Number)), start=ONE)


def _factors(node: Node, side: int) -> Iterator[tuple[Node, int]]:
    """The factors of a product, each with 1 if it is above the line and -1 if below."""
    match node:
        case Operation(operator="negation"):
            yield Number(-ONE), 1
            yield from _factors(node.operands[0], side)
        case Operation(operator="product" | "quotient"):
            for index, operand in enumerate(node.operands):
                yield from _factors(operand, -side if index and node.operator == "quotient" else side)
        case Operation(operator="power") if _is_number(node.operands[1]) and (exponent := _value(node.operands[1])) < 0:
            yield Operation("power", (node.operands[0], Number(-exponent))), -side
        case _:
            yield node, side


def _constants(node: Node) -> Iterator[Node]:
    """The largest parts that are free of the clock, exponents aside."""
    if _is_number(node):
        yield node
    elif isinstance(node, Operation):
        for operand in node.operands[:1] if node.operator == "power" else node.operands:
            yield from _constants(operand)


def _replaced(node: Node, old: Node, new: Node) -> Node:
    if node is old:
        return new
    if isinstance(node, Operation) and any(part is old for part in walk(node)):
        return replace(node, operands=tuple(_replaced(operand, old, new) for operand in node.operands))
    return node
