"""The two ways to use upper >= base^exponent: by a tangent line, or by the power rule. See docs/proofs.md."""

from flint import arb, fmpq

from lyapcert.checker.comparison import require
from lyapcert.checker.proof import Claim, Proof
from lyapcert.exact.algebraic.numbers import Algebraic
from lyapcert.exact.elementary import power
from lyapcert.exact.linear import ONE, ZERO
from lyapcert.exact.positivity import nonnegative, positive, regular
from lyapcert.exact.scalars import Scalar, enclose, is_constant, leading, precision, sign
from lyapcert.model.system import System


def check_tangent(system: System, proof: Proof, claim: Claim) -> None:
    """y^p >= slope * y - intercept for all y >= 0. By Young, intercept >= (p - 1) (slope/p)^(p/(p - 1)) is enough."""
    if not proof.slope and not proof.intercept:
        return
    require(positive(proof.slope, claim.start, closed=False), "the slope of the tangent must be positive")
    scale = leading(proof.slope)[1]
    for p in {system.powers[name].exponent for name in proof.powers}:
        require(sign(p - 1) > 0, "only a power above 1 lies above its tangents")
        conjugate = p / (p - 1)
        height = proof.intercept / power(proof.slope / scale, conjugate) / (p - 1)
        require(
            is_constant(height) and sign(height) > 0 and power_at_most(scale / p, conjugate, height),
            "the intercept is too small for a line of this slope to lie under the power",
        )


def power_at_most(base: Scalar, exponent: Scalar, bound: Scalar) -> bool:
    """Balls decide without forming the power, whose exponent may be as fine as 6667/1667. Equality needs it."""
    if isinstance(base, fmpq | Algebraic) and isinstance(bound, fmpq | Algebraic):
        with precision(256):
            gap = enclose(bound) - enclose(base) ** arb(exponent)
        if gap > 0 or gap < 0:
            return gap > 0
    return sign(power(bound, exponent.q) - power(base, exponent.p)) >= 0


def check_power_rule(system: System, proof: Proof, claim: Claim) -> Scalar:
    """The decrease reads A(V) <= -gain * V^power, and the claimed bound follows. Returns the floor, which is zero."""
    p, start = claim.power, claim.start
    require(
        not any((proof.contraction, proof.noise, proof.slope, proof.intercept, claim.offset, claim.logarithm)),
        "the power rule takes no contraction, noise, tangent, offset or logarithm",
    )
    used = [(system.powers[name], multiplier) for name, multiplier in proof.powers.items()]
    gain = sum((factor for known, factor in used if known.base == proof.lyapunov and known.exponent == p), ZERO)
    require(gain, "the decrease holds no such power of V")
    require(regular(claim.progress, start, closed=True), "the progress is not finite from the start on")
    pace = system.change(claim.progress)
    require(nonnegative(pace, start) and nonnegative(gain - pace, start), "the decrease is slower than the progress")
    growth = leading(claim.progress)[0] if pace else ZERO
    require(growth > 0, "the progress must tend to infinity")
    if p < 1:
        require(claim.decay == "finite_time", "a power below 1 gives finite time")
        require(not system.dynamics.stochastic, "Jensen's inequality does not serve a power below 1")
    else:
        rate = growth / (p - 1) / claim.root + leading(proof.weight)[0]
        require(claim.decay == "polynomial", "a power above 1 gives a polynomial decay")
        require(sign(rate - claim.rate) >= 0, "the decrease of V is slower than the rate claims")
    if claim.root != ONE:
        wanted = proof.lyapunov, system.measure * proof.weight, claim.root
        require(
            any((known.upper, known.base, known.exponent) == wanted for known in system.powers.values()),
            "lower bound: no assumption puts V above this power of the measure",
        )
        require(claim.root > 1 or not system.dynamics.stochastic, "Jensen's inequality does not serve a root below 1")
    return ZERO
