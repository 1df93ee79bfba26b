"""Flows in which a gradient accelerates its own point, y'' + b y' + h grad f(y) = 0, on f = mu y^2/2 + w |y|^p.

For p < 2 the oscillation gets ever faster as it dies down, so it can be averaged. Let F be f at the turning
points. The action of a swing is its amplitude times sqrt(h F), and falls like exp(-integral of b). The amplitude is
F^(1/p), so F has the contraction (b + h'/(2h)) 2p/(p + 2). That is least as p tends to 1.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from flint import fmpq

from lyapcert.checker.obligations import blocks, dense, gram_entries
from lyapcert.exact.ldl import negative_direction
from lyapcert.exact.linear import ONE, ZERO
from lyapcert.exact.scalars import Scalar, derivative, is_constant, leading, sign, to_float
from lyapcert.model.forms import ATOM, Vector
from lyapcert.tightness.membership import is_member_at
from lyapcert.tightness.slow_functions.decay import DecayKind, order_of
from lyapcert.tightness.slow_functions.functions import Linear, PowerOfNorm
from lyapcert.tightness.slow_functions.lure import LureSystem
from lyapcert.tightness.slow_functions.solution import SlowFunction, SlowSolution

NEARLY_ONE = fmpq(100_001, 100_000)
"""The exponent of a sharp well. It must exceed 1 for f to have a gradient, and so loses 7e-6 of the rate."""
TEST_POINTS = np.array([1.0, -1.0, 2.0, 1e-6, -0.7, 3.0])[:, None]
TEST_SCALES = 1e-12, 1e-6, 1.0, 1e6, 1e12
"""The well is sharp near the solution and quadratic far from it, so it is held against the facts at all scales."""


@dataclass(frozen=True)
class Oscillator:
    """y'' + damping y' + gain grad f(y) = 0, where f is the oracle and y the position, in the system's states."""

    oracle: str
    position: Vector
    damping: Scalar
    gain: Scalar
    push: dict[int, Scalar]
    """The factor of the gradient in the drift of each state."""


def oscillations(lure: LureSystem, kind: DecayKind) -> Iterator[SlowSolution]:
    """The slow solutions on a well in one function. Any other function is its flattest convex quadratic."""
    # Steps cannot follow an oscillation that gets ever faster. With more states, varying coefficients mix them.
    if lure.clock.step or lure.curvatures is None or (lure.system.varying and lure.size != 2):
        return
    lows = {name: max(to_float(low or ZERO), 0.0) for name, (low, _) in lure.curvatures.items()}
    for oscillator in _oscillators(lure):
        for p, well in _wells(lure, oscillator, lows[oscillator.oracle]):
            gain = oscillator.gain
            contraction = (oscillator.damping + derivative(gain) / (2 * gain)) * (2 * p / (p + 2))
            if sign(contraction) <= 0 or not _can_be_averaged(oscillator, contraction, p):
                continue
            rates = [kind.rate(contraction * share, factor) for share, factor in _peaks(lure, oscillator, p)]
            if finite := [rate for rate in rates if rate is not None]:
                functions = {name: well if name == oscillator.oracle else Linear(low) for name, low in lows.items()}
                remark = "That is the rate of its peaks, by averaging over its oscillation."
                start = lure.start_at_rest()
                yield SlowSolution(min(finite), kind.name, "asymptotic", functions, start, lure.system, remark=remark)


def _oscillators(lure: LureSystem) -> Iterator[Oscillator]:
    """One for each gradient that drives the flow, if all are taken at one point and act on its second derivative."""
    calls = {signal: lure.inputs[signal] for signal in lure.driving}
    for signal, call in calls.items():
        if not all(other.is_gradient and other.argument == call.argument for other in calls.values()):
            return
        push = {state: drift[signal] for state, drift in enumerate(lure.drift) if signal in drift}
        velocity = _derivative_without_inputs(lure, call.argument)
        gain = -velocity.at(push)
        is_second_order = call.argument == lure.in_states(call.argument) and not call.argument.at(push)
        if is_second_order and sign(gain) > 0 and lure.oracles[call.oracle].is_function:
            damping = _derivative_without_inputs(lure, velocity).at(push) / gain
            yield Oscillator(call.oracle, call.argument, damping, gain, push)


def _derivative_without_inputs(lure: LureSystem, vector: Vector) -> Vector:
    change = Vector()
    for state, factor in lure.in_states(vector).items():
        change.add(lure.in_states(lure.drift[state]), factor).add({state: derivative(factor)})
    return change


def _wells(lure: LureSystem, oscillator: Oscillator, mu: float) -> Iterator[tuple[fmpq, SlowFunction]]:
    """A nearly sharp well, if the class has one, after its exponent. Where coefficients vary, also a quadratic."""
    oracle, wells = lure.oracles[oscillator.oracle], list[tuple[fmpq, SlowFunction]]()
    if oracle.high is None and not oracle.twice_differentiable:
        # A weight above the curvature of critical damping makes the solution oscillate from the start.
        critical = oscillator.damping**2 / oscillator.gain
        least = max(mu, to_float(critical) if is_constant(critical) else 1.0) or 1.0
        wells.append((NEARLY_ONE, PowerOfNorm(mu, 10.0 ** math.ceil(math.log10(least)), to_float(NEARLY_ONE))))
    if lure.system.varying and (curvature := max(mu, 1.0) if oracle.high is None else to_float(oracle.high)):
        wells.append((fmpq(2), Linear(curvature)))
    for exponent, well in wells:
        if all(is_member_at(oracle, well, scale * TEST_POINTS) for scale in TEST_SCALES):
            yield exponent, well


def _can_be_averaged(oscillator: Oscillator, contraction: Scalar, p: fmpq) -> bool:
    """Whether the squared frequency, h F^(1 - 2/p), outgrows both b^2 and 1/t^2."""
    order, coefficient = leading(contraction)
    if p < 2 and order > -1:
        return True  # F falls faster than any power.
    growth = (2 / p - 1) * coefficient if order == -1 else ZERO
    return sign(order_of(oscillator.gain) + growth - 2 * max(order_of(oscillator.damping), -ONE)) > 0


def _peaks(lure: LureSystem, oscillator: Oscillator, p: fmpq) -> list[tuple[fmpq, Scalar]]:
    """Pairs (share, factor) such that the measure comes back to about factor F^share in every swing.

    The squared velocity reaches h F, the value F, the squared gradient F^(2 - 2/p) and the squared position F^(2/p).
    The measure must be a sum of squares and of nonnegative values, so that one of these does not cancel another.
    """
    measure, at = lure.system.measure, (oscillator.oracle, oscillator.position)
    entries = gram_entries(measure)
    values = {atom: factor for (i, atom), factor in measure.items() if i == ATOM and atom in lure.values}
    is_semidefinite = not any(negative_direction(dense(entries, rows)) for rows in blocks(entries))
    if not is_semidefinite or any(sign(factor) < 0 for factor in values.values()):
        return []

    def squares_along(direction: dict[int, Scalar]) -> Scalar:
        rows = [row.at(direction) for row in lure.rows]
        return sum((factor * rows[i] * rows[j] for (i, j), factor in measure.items() if i != ATOM), ZERO)

    peaks = [(ONE, squares_along(oscillator.push) / oscillator.gain)]
    # On a quadratic the gradient and the position are of one size, so cross terms may cancel them.
    if p != 2 or all(i in (j, ATOM) for i, j in measure):
        peaks += [(ONE, factor) for atom, factor in values.items() if lure.values[atom] == at]
        for signal, call in lure.inputs.items():
            if call.is_gradient and (call.oracle, call.argument) == at:
                peaks.append((2 - 2 / p, squares_along({signal: ONE})))
        if lure.size == 2:
            peaks.append((2 / p, squares_along(dict(enumerate(lure.at_rest)))))
    return [(share, factor) for share, factor in peaks if factor]
