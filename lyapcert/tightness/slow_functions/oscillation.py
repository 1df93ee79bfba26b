"""Flows in which a gradient accelerates its own point, y'' + b y' + h grad f(y) = 0, on f = mu y^2/2 + w |y|^p.

For p < 2 the oscillation gets ever faster as it dies down, so it can be averaged. Its action, which is the amplitude
times sqrt(h F), falls like exp(-integral of b). Hence F falls at the rate (b + h'/(2h)) 2p/(p + 2).
"""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np
from flint import fmpq

from lyapcert.checker.obligations import blocks, dense, gram_entries
from lyapcert.exact.ldl import negative_direction
from lyapcert.exact.linear import ONE, ZERO
from lyapcert.exact.scalars import Scalar, derivative, is_constant, leading, sign, to_float
from lyapcert.model.forms import ATOM, Vector
from lyapcert.tightness.slow_functions.functions import Limit, Linear, Power, SlowFunction
from lyapcert.tightness.slow_functions.lure import Loop
from lyapcert.tightness.slow_functions.membership import admits_at, curvatures_of
from lyapcert.tightness.slow_functions.rates import Scale, order_of

NEARLY_ONE = fmpq(100_001, 100_000)
_POINTS = np.array([1e-12, -1e-6, 2e-6, 1e-12, -0.7, 1.0, 3.0, -1e6, 1e12])[:, None]


def oscillations(loop: Loop, scale: Scale) -> Iterator[Limit]:
    lows = {name: ends[0] for name, oracle in loop.oracles.items() if (ends := curvatures_of(oracle))}
    if loop.discrete or len(lows) < len(loop.oracles) or (loop.system.varying and loop.size != 2):
        return
    points = {tuple(loop.input(key).argument.items()) for key in loop.driving()}
    if len(points) != 1 or not all(loop.input(key).is_gradient for key in loop.driving()):
        return
    for key in loop.driving():
        name, position = loop.input(key).oracle, loop.input(key).argument
        push = {state: motion[key] for state, motion in enumerate(loop.motion) if key in motion}
        velocity = _free_change(loop, position)
        gain = -velocity.at(push)
        if max(position) >= loop.size or position.at(push) or sign(gain) <= 0 or not loop.oracles[name].is_function:
            continue
        damping = _free_change(loop, velocity).at(push) / gain
        others: dict[str, SlowFunction] = {
            other: Linear(max(to_float(low or ZERO), 0.0)) for other, low in lows.items()
        }
        for exponent, function in _wells(loop, name, lows[name], damping, gain):
            fall = (damping + derivative(gain) / (2 * gain)) * (2 * exponent / (exponent + 2))
            terms = _terms(loop, name, push, position, gain, exponent)
            if sign(fall) > 0 and terms and _is_fast(fall, damping, gain, exponent):
                rates = [rate for share, factor in terms if (rate := scale.rate(fall * share, factor)) is not None]
                functions = {**others, name: function}
                if rates:
                    description = f"{loop.formulas(functions)}, by averaging over its oscillation"
                    yield Limit(min(rates), scale.decay, "asymptotic", description, functions, loop.start_at_rest())


def _free_change(loop: Loop, vector: Vector) -> Vector:
    """Its derivative without the inputs."""
    change = Vector()
    for state, factor in vector.items():
        if state < loop.size:
            change.add({key: x for key, x in loop.motion[state].items() if key < loop.size}, factor)
            change.add({state: derivative(factor)})
    return change


def _wells(loop: Loop, name: str, low: Scalar, damping: Scalar, gain: Scalar) -> Iterator[tuple[fmpq, SlowFunction]]:
    """A nearly sharp well, if the class has one. Where coefficients vary, a quadratic is averaged in the same way."""
    oracle, slope = loop.oracles[name], max(to_float(low or ZERO), 0.0)
    if oracle.high is None and not oracle.twice_differentiable:
        strong = to_float(damping**2 / gain) if is_constant(damping**2 / gain) else 1.0
        well = Power(slope, 10.0 ** math.ceil(math.log10(max(slope, strong) or 1.0)), to_float(NEARLY_ONE))
        if admits_at(oracle, well, _POINTS):
            yield NEARLY_ONE, well
    if loop.system.varying:
        quadratic = Linear(to_float(oracle.high) if oracle.high is not None else max(slope, 1.0))
        if quadratic.slope and admits_at(oracle, quadratic, _POINTS):
            yield fmpq(2), quadratic


def _is_fast(fall: Scalar, damping: Scalar, gain: Scalar, exponent: fmpq) -> bool:
    """The squared frequency, h F^(1 - 2/p), outgrows both b^2 and 1/t^2."""
    order, coefficient = leading(fall)
    if exponent < 2 and order > -1:
        return True
    quickening = (2 / exponent - 1) * coefficient if order == -1 else ZERO
    return sign(order_of(gain) + quickening - 2 * max(order_of(damping), -ONE)) > 0


def _terms(
    loop: Loop, name: str, push: dict[int, Scalar], position: Vector, gain: Scalar, p: fmpq
) -> list[tuple[fmpq, Scalar]]:
    """Pairs (share, factor) such that the measure comes back to factor * F^share in every swing."""
    measure = loop.system.measure
    entries = gram_entries(measure)
    values = {atom: factor for (i, atom), factor in measure.items() if i == ATOM and atom in loop.atoms}
    if (
        any(negative_direction(dense(entries, rows)) for rows in blocks(entries))
        or min(map(sign, values.values()), default=1) < 0
    ):
        return []

    def squares(direction: dict[int, Scalar]) -> Scalar:
        along = [row.at(direction) for row in loop.rows]
        return sum((factor * along[i] * along[j] for (i, j), factor in measure.items() if i != ATOM), ZERO)

    terms = [(ONE, squares(push) / gain)]
    terms += [(ONE, factor) for atom, factor in values.items() if loop.atoms[atom] == (name, position)]
    for key, one in enumerate(loop.inputs, loop.size):
        if one.is_gradient and (one.oracle, one.argument) == (name, position):
            terms.append((2 - 2 / p, squares({key: ONE})))
    # On a quadratic the gradient and the position are of one size, so a measure of both may cancel.
    if p == 2 and any(i != j and i != ATOM for i, j in measure):
        return [(share, factor) for share, factor in terms[:1] if factor]
    if loop.size == 2:
        terms.append((2 / p, squares(dict(enumerate(loop.equilibrium)))))
    return [(share, factor) for share, factor in terms if factor]
