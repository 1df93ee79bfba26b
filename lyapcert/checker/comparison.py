"""From A(V) <= noise - contraction * V to a bound. The rule is proved in docs/proofs.md; nothing is integrated."""

from flint import fmpq

from lyapcert.checker.proof import Claim, Decay, Proof
from lyapcert.errors import CertificateError
from lyapcert.exact.elementary import power
from lyapcert.exact.linear import ZERO
from lyapcert.exact.parametric.formulas import Formula
from lyapcert.exact.positivity import nonnegative, positive
from lyapcert.exact.scalars import Scalar, is_constant, leading, sign
from lyapcert.exact.time.functions import TIME
from lyapcert.model.system import System

DECAYS: dict[str, tuple[Decay, ...]] = {
    "t": ("exponential", "stretched", "polynomial"),
    "k": ("geometric", "stretched", "polynomial"),
}


def require(holds: object, obligation: str) -> None:
    if not holds:
        raise CertificateError(obligation)


def exponent_of(proof: Proof, claim: Claim) -> Scalar:
    """The q in D = s^-q: the part of a polynomial rate that the growth of the weight does not give."""
    if claim.decay != "polynomial":
        return ZERO
    missing = claim.rate - leading(proof.weight)[0]
    return missing if sign(missing) > 0 else ZERO


def log_source(system: System, claim: Claim, exponent: Scalar) -> Scalar:
    """D/s, the noise that a logarithm of coefficient 1 absorbs. An iteration takes it one step later."""
    return power(TIME + claim.shift + (system.problem.clock == "k"), -exponent - 1)


def check_shape(system: System, claim: Claim) -> None:
    """The claim's own numbers make sense."""
    clock = system.problem.clock
    is_formula = clock == "t" and claim.stretch == 1 and isinstance(claim.start, Formula) and claim.start.is_constant()
    require(
        (is_formula or isinstance(claim.start, fmpq))
        and all(isinstance(x, fmpq) for x in (claim.shift, claim.stretch, claim.power, claim.root)),
        "start, shift, stretch, power and root must be rational; a flow with no stretch may start at a formula",
    )
    require(claim.power > 0 and claim.root > 0, "a power and a root must be positive")
    require(
        claim.power != 1 or (not claim.progress and claim.root == 1 and claim.decay != "finite_time"),
        "progress, a root and finite time need a power other than 1",
    )
    require(claim.start >= system.dynamics.earliest, f"the start must be at least {system.dynamics.earliest}")
    require(clock == "t" or claim.start.q == 1, "an iteration starts at a whole number")
    require(claim.decay in (None, "finite_time", *DECAYS[clock]), f"this kind of dynamics has no {claim.decay} decay")
    require(
        is_constant(claim.rate) and sign(claim.rate) == (claim.decay not in (None, "finite_time")),
        "the rate must be a positive number, or 0 in finite time and without a decay",
    )
    require(claim.stretch > 0 and (clock == "t" or claim.stretch <= 1), "the stretch is out of range")
    require(claim.stretch == 1 or claim.decay == "stretched", "only a stretched decay has a stretch")
    require(
        is_constant(claim.logarithm) and sign(claim.logarithm) >= 0, "the logarithm's coefficient must be a number >= 0"
    )
    require(not claim.logarithm or claim.decay in (None, "polynomial"), "only a polynomial decay has a logarithm")
    require(claim.start + claim.shift >= 0, "start + shift cannot be negative")


def check_comparison(system: System, proof: Proof, claim: Claim) -> Scalar | None:
    """The claimed bound follows from the decrease. Returns what the bound on the measure tends to, if it decays."""
    start, r, exponent = claim.start, proof.contraction, exponent_of(proof, claim)
    if exponent or claim.logarithm or (claim.decay == "stretched" and system.problem.clock == "k"):
        require(
            positive(TIME + claim.shift, start, closed=True),
            "a decay beyond the growth of the weight needs start + shift > 0",
        )
    require(
        nonnegative(r - claim.least_contraction(exponent), start), "the decrease of V is slower than the rate claims"
    )
    if system.dynamics.fastest is not None:
        require(nonnegative(system.dynamics.fastest - r, start), "the decrease of V in one step must be at most V")
    absorbed = system.change(claim.offset) + r * claim.offset
    if claim.logarithm:
        absorbed += claim.logarithm * log_source(system, claim, exponent)
    require(nonnegative(absorbed - proof.noise, start), "the offset does not absorb the noise")
    if claim.decay is None:
        return None
    require(leading(proof.weight)[0] >= 0 or claim.decay == "polynomial", "a vanishing weight slows the rate")
    if not (tail := claim.offset / proof.weight):
        return ZERO
    order, coefficient = leading(tail)
    floor = ZERO if order else coefficient
    if tail := tail - floor:
        fast_enough = claim.decay == "polynomial" and sign(leading(tail)[0] + claim.rate) <= 0
        require(fast_enough, "the offset tends to its floor more slowly than the rate claims")
    return floor
