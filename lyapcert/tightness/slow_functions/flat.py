"""Slow functions on which the states creep: flat quadratics, steps that fade, noise, and |x|^r with r > 2.

All follow from the response, which is how far a constant gradient has moved the states by the time t. It is read at
its leading order, where the derivative of a power of t is its quotient by t, up to a number.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import combinations_with_replacement

import numpy as np
from flint import fmpq

from lyapcert.exact.elementary import power
from lyapcert.exact.linear import ONE, ZERO, Combination, Subspace
from lyapcert.exact.scalars import Scalar, leading, sign, to_float
from lyapcert.exact.time.functions import TIME
from lyapcert.model.forms import ATOM, UNIT, Form, Term, Vector, dot, norm2, unit_vector
from lyapcert.model.system import System
from lyapcert.search.linearised import is_flat
from lyapcert.tightness.slow_functions.functions import Limit, Linear, Power
from lyapcert.tightness.slow_functions.lure import HORIZON, Loop
from lyapcert.tightness.slow_functions.membership import admits_at, curvatures_of
from lyapcert.tightness.slow_functions.rates import Scale, order_of

_GENERIC = fmpq(1009, 7)
"""An exponent that is no resonance of the dynamics."""
_MOST_STATES = 4
_ONE = -1
"""The key of the number 1 in an equation."""


def creepers(loop: Loop, scale: Scale, noisy: bool) -> Iterator[Limit]:
    if loop.size > _MOST_STATES or not loop.driving():
        return
    response = _response(loop, _GENERIC)
    if not (reach := _reach(loop, response)):
        return
    yield from _on_power(loop, scale, reach)
    ranges = {name: ends for name, oracle in loop.oracles.items() if (ends := curvatures_of(oracle))}
    if len(ranges) < len(loop.oracles):
        return
    lows = {name: low if low is not None and sign(low) > 0 else ZERO for name, (low, _) in ranges.items()}
    if any(lows.values()):
        curvatures, horizon = lows, None
        yield from _on_fading_steps(loop, scale, lows)
    else:
        flat, states = _flat(loop, response)
        curvatures = {name: flat if high != 0 else ZERO for name, (_, high) in ranges.items()}
        horizon = HORIZON
        if seen := _measure(loop, curvatures, states):
            yield from _limit(loop, scale, ZERO, seen, _at_horizon(loop, curvatures), horizon)
    if noisy and (seen := _spread(loop, curvatures)):
        yield from _limit(loop, scale, ZERO, seen, _at_horizon(loop, curvatures) if horizon else lows, horizon, True)


def _flat(loop: Loop, response: Sequence[Scalar]) -> tuple[Scalar, list[Scalar]]:
    """A curvature that leaves the states nearly where they began until the time t, and those states."""
    order, size = leading(_reach(loop, response))
    flat = power(TIME, -max(order, ZERO)) / (_GENERIC**3 * abs(size))
    return flat, [rest + flat * moved for rest, moved in zip(loop.equilibrium, response, strict=True)]


def natural_orders(system: System) -> Callable[[Term], fmpq]:
    """The power of time that each term is, relative to the measure, on the flattest quadratics of the class."""
    loop = Loop(system)
    response = _response(loop, _GENERIC)
    if not _reach(loop, response):
        return lambda term: ZERO
    flat, states = _flat(loop, response)
    if not is_flat(system) and order_of(flat) < 0:
        return lambda term: ZERO
    closed, values = _closed(loop, dict.fromkeys(loop.oracles, flat)), dict(enumerate(states))

    def of_vector(vector: Vector) -> fmpq:
        return order_of(closed.reduce(vector).at(values) or ONE)

    rows = list(map(of_vector, loop.rows))
    atoms = {atom: order_of(flat) + 2 * of_vector(point) for atom, (_, point) in loop.atoms.items()}

    def absolute(term: Term) -> fmpq:
        return atoms.get(term[1], order_of(flat)) if term[0] == ATOM else rows[term[0]] + rows[term[1]]

    measure = max((absolute(term) + order_of(factor) for term, factor in system.measure.items()), default=ZERO)
    return lambda term: absolute(term) - measure


def _limit(
    loop: Loop,
    scale: Scale,
    fall: Scalar,
    factor: Scalar,
    curvatures: Mapping[str, Scalar],
    horizon: float | None = None,
    noisy: bool = False,
) -> Iterator[Limit]:
    if (rate := scale.rate(fall, factor)) is not None:
        functions = {name: Linear(to_float(curvature)) for name, curvature in curvatures.items()}
        description = loop.formulas(functions) + (", with the greatest noise" if noisy else "")
        if horizon:
            description += f", {loop.at_horizon()}"
        late = loop.discrete and bool(loop.system.varying) and not horizon and not noisy
        yield Limit(rate, scale.decay, "asymptotic", description, functions, loop.start_at_rest(), noisy, horizon, late)


def _at_horizon(loop: Loop, curvatures: Mapping[str, Scalar]) -> dict[str, Scalar]:
    """The curvatures whose gradients have moved the states by a share of their distance at the horizon."""
    moved = abs(to_float(_reach(loop, _response(loop, ZERO)) or ONE, HORIZON))
    flat = fmpq(*(1 / (2 * max(moved, 1.0))).as_integer_ratio())
    highs = {name: ends[1] for name, oracle in loop.oracles.items() if (ends := curvatures_of(oracle))}
    return {name: min(flat, highs[name] or flat) if curvature else ZERO for name, curvature in curvatures.items()}


def _solve(equations: Sequence[Combination], count: int) -> list[Scalar]:
    solved = Subspace(equations)
    if _ONE in solved.pivots:
        return [ZERO] * count
    return [solved.pivots.get(key, Combination()).get(_ONE, ZERO) for key in range(count)]


def _response(loop: Loop, exponent: Scalar, forces: Mapping[str, Scalar] | None = None) -> list[Scalar]:
    """The states under gradients that grow like t^exponent, divided by that. A first pass finds each one's order."""
    inputs = enumerate(loop.inputs, loop.size)
    pushes = {key: forces[one.oracle] if forces else ONE for key, one in inputs if one.is_gradient}
    orders = [_GENERIC] * loop.size
    for _ in range(2):
        equations = [
            Combination({key: x for key, x in motion.items() if key < loop.size}).add(
                {_ONE: motion.at(pushes), state: -order / TIME - int(loop.discrete)}
            )
            for state, (motion, order) in enumerate(zip(loop.motion, orders, strict=True))
        ]
        states = _solve(equations, loop.size)
        orders = [exponent + order_of(x) if x else _GENERIC for x in states]
    return states


def _reach(loop: Loop, response: Sequence[Scalar]) -> Scalar:
    """How far the gradients have moved the points at which they are taken."""
    points = [one.argument.at(dict(enumerate(response))) for one in loop.inputs if one.is_gradient]
    return max(points, key=order_of, default=ZERO)


def _closed(loop: Loop, curvatures: Mapping[str, Scalar]) -> Subspace:
    """The inputs in terms of the states and the noises."""
    closed = Subspace()
    for key, one in enumerate(loop.inputs, loop.size):
        closed.solve(closed.reduce(unit_vector(key) - one.argument * curvatures[one.oracle]), key)
    return closed


def _in_states(loop: Loop, curvatures: Mapping[str, Scalar]) -> Form:
    """The measure on these quadratics."""
    closed, form = _closed(loop, curvatures), Form()
    for (i, j), factor in loop.system.measure.items():
        if i != ATOM:
            form.add(dot(closed.reduce(loop.rows[i]), closed.reduce(loop.rows[j])), factor)
        elif j in loop.atoms:
            name, point = loop.atoms[j]
            form.add(norm2(closed.reduce(point)), factor * curvatures[name] / 2)
    return form


def _measure(loop: Loop, curvatures: Mapping[str, Scalar], states: Sequence[Scalar]) -> Scalar:
    """Its value at these states, or zero unless it is positive."""
    pairs = combinations_with_replacement(range(loop.size), 2)
    value = _in_states(loop, curvatures).at({(i, j): states[i] * states[j] for i, j in pairs})
    return value if sign(value) > 0 else ZERO


def _on_fading_steps(loop: Loop, scale: Scale, curvatures: Mapping[str, Scalar]) -> Iterator[Limit]:
    """Where the response is a plain integral of a step, even at that step's pace, the slow mode is x' = -step * x."""
    order = order_of(_reach(loop, _response(loop, _GENERIC, curvatures)))
    exponents = [n * _GENERIC * power(TIME, max(order, ZERO)) for n in (1, 2)]
    responses = [_response(loop, exponent, curvatures) for exponent in exponents]
    reaches = [_reach(loop, response) for response in responses]
    steps = [reach * (exponent + order) / TIME for reach, exponent in zip(reaches, exponents, strict=True)]
    plain = all(reaches) and leading(steps[0]) == leading(steps[1]) and (order < 1 or not loop.discrete)
    if plain and (seen := _measure(loop, curvatures, [x / reaches[0] for x in responses[0]])):
        yield from _limit(loop, scale, -2 * steps[0], seen, curvatures)


def _spread(loop: Loop, curvatures: Mapping[str, Scalar]) -> Scalar:
    """The measure that one noise builds up over the last share of the time. Zero if it stays, as a floor does."""
    closed = _closed(loop, curvatures)
    motion = [closed.reduce(vector) for vector in loop.motion]
    noise = min((key for vector in motion for key in vector if key >= loop.width), default=None)
    if noise is None:
        return ZERO
    row = loop.noises[noise - loop.width]
    bounds = [fact.form for fact in loop.system.dynamics.noise_facts() if fact.form.get((row, row)) == -1]
    variance = min((form.get(UNIT, ZERO) for form in bounds), key=order_of, default=ZERO)
    pairs = {pair: key for key, pair in enumerate(combinations_with_replacement(range(loop.size), 2))}
    drift = [Vector({key: x for key, x in vector.items() if key < loop.size}) for vector in motion]
    equations = []
    for (i, j), key in pairs.items():
        change = (
            dot(drift[i], drift[j]) if loop.discrete else dot(drift[i], unit_vector(j)) + dot(unit_vector(i), drift[j])
        )
        source = variance * motion[i].get(noise, ZERO) * motion[j].get(noise, ZERO)
        equation = Combination({pairs[pair]: x for pair, x in change.items()})
        equations.append(equation.add({_ONE: source, key: -_GENERIC / TIME - int(loop.discrete)}))
    value = _in_states(loop, curvatures).at(dict(zip(pairs, _solve(equations, len(pairs)), strict=True)))
    return value if sign(value) > 0 and order_of(value) < 0 else ZERO


def _on_power(loop: Loop, scale: Scale, reach: Scalar) -> Iterator[Limit]:
    """Equality in the Lojasiewicz inequality: f = w |x|^r, on which one state falls like reach^(-1/(r - 2))."""
    [(name, oracle), *others] = loop.oracles.items()
    constants = [p.values for p in oracle.properties if p.node.name == "lojasiewicz"]
    if others or loop.size != 1 or len(constants) != 1 or 2 * constants[0][1] <= 1 or sign(reach) >= 0:
        return
    r = 1 / (1 - constants[0][1])
    weight, exponent = to_float(constants[0][0] / r) ** to_float(r), to_float(r)
    curvature = min(to_float(oracle.high or ONE), 1.0) / 2
    radius = (curvature / (weight * exponent * (exponent - 1))) ** (1 / (exponent - 2))
    function = Power(0.0, weight, exponent, radius)
    powers = []
    for (i, j), factor in loop.system.measure.items():
        if sign(factor) < 0 or (i != j and (i != ATOM or j not in loop.atoms)):
            return
        powers.append((r if i == ATOM else 2 if 0 in loop.rows[i] else 2 * r - 2, factor))
    if powers and admits_at(oracle, function, radius * np.array([[1e-3], [-0.1], [0.5], [1.0]])):
        fall = max(order_of(reach), ZERO) / ((r - 2) * TIME)
        rate = min(scale.rate(fall * share, factor) or 0.0 for share, factor in powers)
        functions = {name: function}
        yield Limit(rate, scale.decay, "asymptotic", loop.formulas(functions), functions, loop.start_at_rest(radius))
