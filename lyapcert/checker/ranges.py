"""One theorem for a range of parameters: the kernel's proof on each piece, in formulas, and a cover by the pieces."""

from collections.abc import Mapping, Sequence
from dataclasses import InitVar, dataclass
from typing import Any

from lyapcert.certificate import only_keys, problem_of, read_argument
from lyapcert.checker.comparison import require
from lyapcert.checker.kernel import _SEAL, Theorem, refusing, theorem
from lyapcert.checker.proof import Decay
from lyapcert.checker.regions import Region
from lyapcert.errors import CertificateError
from lyapcert.exact.budget import metered, spend
from lyapcert.exact.parametric.domains import Domain
from lyapcert.exact.scalars import text, value_at
from lyapcert.model.printing import show
from lyapcert.model.syntax import Problem
from lyapcert.model.system import System

KIND = "range"
MOST_PIECES = 32
_MOST_CONDITIONS = 16
_MOST_WORK = 3_000_000  # for each piece, and for the cover


@dataclass(frozen=True)
class RangeTheorem:
    """Each point of the problem's region meets the condition of some piece, whose theorem then holds there."""

    problem: Problem
    decay: Decay | None
    rate_text: str
    """The rate as SymPy reads it."""
    pieces: list[tuple[str, Theorem]]
    """The condition is empty for a piece that is the whole region."""
    certificate: Mapping[str, Any]
    seal: InitVar[object]

    def __post_init__(self, seal: object) -> None:
        if seal is not _SEAL:
            raise TypeError("only lyapcert.check makes a RangeTheorem")


def piecewise(pieces: Sequence[tuple[Sequence[str], str]]) -> str:
    """Formulas under conditions that cover all cases, as SymPy reads them."""

    def condition(where: Sequence[str]) -> str:
        parts = [f"Eq({part.replace(' = ', ', ')})" if " = " in part else part for part in where] or ["True"]
        return f"And({', '.join(parts)})" if len(parts) > 1 else parts[0]

    otherwise = pieces[-1][1]
    while pieces and pieces[-1][1] == otherwise:
        pieces = pieces[:-1]
    cases = "".join(f"({formula}, {condition(where)}), " for where, formula in pieces)
    return f"Piecewise({cases}({otherwise}, True))" if cases else otherwise


def summary(pieces: Sequence[Mapping[str, Any]]) -> str:
    """The certificate's own "rate": that of each piece, with its conditions."""
    return "; ".join(" if ".join(filter(None, (piece["rate"], ", ".join(piece["where"])))) for piece in pieces)


def check_range(certificate: Mapping[str, Any]) -> RangeTheorem:
    only_keys(certificate, {"format", "kind", "problem", "rate", "pieces"}, "a certificate for a range")
    pieces: Any = certificate.get("pieces")
    require(
        isinstance(pieces, list) and 0 < len(pieces) <= MOST_PIECES and all(map(_is_piece, pieces)),
        f"'pieces' must be a list of 1 to {MOST_PIECES} objects, each with a text 'rate' and a list of texts 'where'",
    )
    require(certificate.get("rate") == summary(pieces), "'rate' is not what the pieces claim")
    with refusing(), metered(_MOST_WORK):
        starts = [start for piece in pieces if isinstance(start := piece.get("start"), str)]
        region = Region(problem_of(certificate), starts)
        conditions = [region.conditions(piece["where"]) for piece in pieces]
        require(region.is_covered(conditions), "the pieces do not cover the range")
        proved = []
        for number, (piece, where) in enumerate(zip(pieces, conditions, strict=True), 1):
            problem = region.piece(where)
            try:
                with refusing():
                    checked = check_piece(problem, region.domain_of(problem), piece, certificate)
            except CertificateError as refusal:
                raise CertificateError(f"piece {number}: {refusal}") from None
            proved.append(([show(condition, problem.clock) for condition in where], checked))
    decays = {checked.claim.decay for _, checked in proved}
    require(len(decays) == 1, "the pieces must have one kind of decay")
    rate = piecewise([(texts, text(checked.claim.rate, sympy=True)) for texts, checked in proved])
    listed = [(", ".join(texts), checked) for texts, checked in proved]
    return RangeTheorem(region.problem, decays.pop(), rate, listed, certificate, _SEAL)


def _is_piece(piece: Any) -> bool:
    where = piece.get("where") if isinstance(piece, Mapping) else None
    is_short = isinstance(where, list) and len(where) <= _MOST_CONDITIONS
    return is_short and all(isinstance(entry, str) for entry in (piece.get("rate"), *piece["where"]))


def check_piece(problem: Problem, domain: Domain, piece: Mapping[str, Any], certificate: Mapping[str, Any]) -> Theorem:
    """The model takes a sign only where the domain proves it, and what it divides by is proved nonzero here."""
    with metered(_MOST_WORK):
        require(domain.witness() is not None, "no value of the range meets its conditions")
        system = System(problem, domain.symbols)
        proof, claim = read_argument(system, {key: value for key, value in piece.items() if key != "where"})
        try:
            require(domain.is_defined(claim.start), "a denominator vanishes, or a radicand is negative, somewhere")
            proved = theorem(system, proof, claim, certificate)
            require(problem.clock == "t" or not domain.exponent, "only in a flow can an exponent of time range")
            for function in (claim.offset, claim.progress) if domain.exponent else ():
                value_at(function, claim.start)  # refuses a bound that could not be stated
            return proved
        finally:
            spend(0)  # the provers take the end of the budget for one more unproved claim
