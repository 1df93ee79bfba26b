"""Classes of functions that are named by a letter, such as F_{mu,L}, as lists of properties.

F_{mu,L} is the class of Taylor, Hendrickx and Glineur. C, F and S with superscripts are Nesterov's: in C^{k,p}_L,
k counts the continuous derivatives and the p-th is L-Lipschitz; F adds convexity and S strong convexity.
"""

from __future__ import annotations

import re

from lyapcert.errors import ProblemError
from lyapcert.language.grammar.statements import arguments_from
from lyapcert.language.spelling.source import Refusal, Source
from lyapcert.language.spelling.vocabulary import WHOLE_SPACE

ON_A_SUBSET = Refusal(
    "an assumption must hold on the whole space, and this domain may be a part of it",
    "Leave the domain out, or write R^d or H. Put a constraint into the dynamics, as proj(C, x) with 'C: indicator'.",
)
_ORDERS = r" ?\^ ?(?:\{[0-9, ]*\}|[0-9])"
_FAMILY = (
    rf"(?P<family>[FSC](?:cal)?|Gamma)(?P<above>{_ORDERS})?"
    rf"(?:_(?:\{{(?P<list>(?:[^{{}}]|\{{[^{{}}]*\}})*)\}}|(?P<one>[A-Za-z0-9]+)))?(?(above)|(?P<after>{_ORDERS})?)"
    r"(?: ?\( ?(?P<domain>[^()]{1,100}?) ?\))?(?![\w(^])"
)


def read_family(source: Source, start: int) -> tuple[list[tuple[str, list[Source]]], int]:
    """The properties, each with its arguments, of the class whose name starts here, and where that name ends."""
    match = re.compile(_FAMILY).match(source.text, start)
    if match:
        if match["domain"] and not re.fullmatch(WHOLE_SPACE, match["domain"]):
            raise ProblemError(ON_A_SUBSET.cause, source.place(*match.span("domain")), ON_A_SUBSET.remedy)
        constants = arguments_from(source, match.start("list"))[0] if match["list"] else []
        constants += [source.cut(*match.span("one"))] if match["one"] else []
        orders = re.findall(r"[0-9]", match["above"] or match["after"] or "")
        if (properties := _properties(match["family"][0], constants, orders)) is not None:
            return properties, match.end()
    remedy = "Write F_{mu,L} with both constants, or name the properties: strongly_convex(mu), smooth(L)."
    raise ProblemError("unknown or ambiguous class of functions", source.place(start, match and match.end()), remedy)


def _properties(letter: str, constants: list[Source], orders: list[str]) -> list[tuple[str, list[Source]]] | None:
    lipschitz_gradient = orders[1:] == ["1"] and orders[0] != "0"
    match letter, constants:
        case "F" | "S", [mu, L] if lipschitz_gradient or len(orders) < 2:
            lower = ("convex", []) if mu.text == "0" else ("strongly_convex", [mu])
            return [lower] if L.text.lstrip("+ ") == "inf" else [lower, ("smooth", [L])]
        case "F", [L] if lipschitz_gradient:
            return [("convex", []), ("smooth", [L])]
        case "C", [L] if lipschitz_gradient:
            return [("smooth", [L])]
        case "S", [mu] if len(orders) < 2:
            return [("strongly_convex", [mu])]
        case "G", [zero] if zero.text == "0" and not orders:
            return [("convex", [])]
        case "F", [] if len(orders) == 1:
            return [("convex", [])]
        case "C", [] if len(orders) == 1:
            return []
    return None
