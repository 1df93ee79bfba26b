"""The slowest quadratics and rotations. On them the dynamics is linear, and its rate is an eigenvalue.

A rotation of the plane is a complex slope. Slopes are scanned in floats, and the best is solved to many digits,
since a double eigenvalue loses half of them.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from itertools import islice, product
from typing import Any

import numpy as np
from flint import acb, acb_mat, arb

from lyapcert.exact.linear import ZERO
from lyapcert.exact.rounding import from_float
from lyapcert.exact.scalars import Scalar, enclose, precision, sign, to_float
from lyapcert.model.oracles import Oracle
from lyapcert.sdp.backends import Array
from lyapcert.tightness.slow_functions.functions import Limit, Linear
from lyapcert.tightness.slow_functions.lure import HORIZON, Loop
from lyapcert.tightness.slow_functions.membership import admits_at, admits_curvature, curvatures_of, is_custom, turns_of

_BITS, _NOTHING = 384, 2.0**-200
_FAR = 1e8
"""How many times the problem's own scale stands in for an unbounded slope."""
_SAMPLES, _ROUNDS, _MOST_CORNERS = 160, 24, 64

_POINTS = np.array([[1.0, 0.0], [0.0, 2.0], [-1.0, -0.5], [-1.0, -0.75]])

Slope = tuple[Scalar, Scalar]


class _Slopes:
    """The slopes of one class, as the image of a box: one side for the real part, and one for any turn."""

    def __init__(self, oracle: Oracle, ends: tuple[Scalar | None, Scalar | None], scale: float, alone: bool) -> None:
        self.oracle, self.scale = oracle, scale
        low, high = ends
        if alone and oracle.is_function and (low is None or sign(low) < 0):
            low = ZERO
        self.low = from_float(-_FAR * scale) if low is None else low
        self.high = from_float(_FAR * scale) if high is None else high
        self.turning = not (oracle.is_function or oracle.linear)
        self.turns = turns_of(oracle) if self.turning else np.zeros((0, 4))
        self.sides = 1 + self.turning

    def at(self, box: Array) -> Array:
        """Steps are even within the scale and geometric beyond it."""
        low, high = to_float(self.low), to_float(self.high)
        unit = low if low > 0 else min(self.scale, high or self.scale) / 16
        ends = np.arcsinh(np.array([low, high]) / unit)
        slope = np.select([box[0] <= 0, box[0] >= 1], [low, high], unit * np.sinh(np.interp(box[0], (0, 1), ends)))
        if not self.turning:
            return slope + 0j
        a, b, c, d = self.turns[self.turns[:, 3] < 0].T[..., None]
        room = np.sqrt(((a + b * slope + c * slope**2) / -d).min(axis=0, initial=(_FAR * self.scale) ** 2).clip(0))
        return slope + 1j * unit * np.sinh((2 * box[1] - 1) * np.arcsinh(room * (1 - 1e-14) / unit))

    def edge(self, turn: float) -> complex:
        """With a small turn, nearly the least real part that the class allows, or 0."""
        a, b, _, d = self.turns[self.turns[:, 1] > 0].T
        return complex(1.25 * ((-d * turn**2 - a) / b).max(initial=0.0), turn)

    def exact(self, slope: complex) -> Slope | None:
        """The slope as exact numbers, if it is in the class."""
        real = {to_float(self.high): self.high, to_float(self.low): self.low}.get(slope.real, from_float(slope.real))
        if slope.imag and not admits_at(self.oracle, Linear(slope.real, slope.imag), _POINTS):
            return None
        return (
            None
            if is_custom(self.oracle) and not admits_curvature(self.oracle, real)
            else (real, from_float(slope.imag))
        )


class LinearSearch:
    def __init__(self, loop: Loop) -> None:
        self.loop, dynamics = loop, loop.system.dynamics
        ranges = {name: curvatures_of(oracle) for name, oracle in loop.oracles.items()}
        known = [abs(to_float(end)) for ends in ranges.values() for end in ends or () if end]
        steps = abs(loop.table(loop.motion)[:, loop.size :])
        scale = max(known or [1 / steps.max() if steps.any() else 1.0])
        self.classes = {
            name: _Slopes(loop.oracles[name], ends, scale, len(ranges) == 1) for name, ends in ranges.items() if ends
        }
        self.forms = [loop.system.measure, *(fact.form for fact in dynamics.noise_facts())]
        self.vectors = [[one.argument for one in loop.inputs], loop.motion, loop.rows]
        self.vectors.append([point for _, point in loop.atoms.values()])
        self.tables = [loop.table(vectors) for vectors in self.vectors]

    def limits(self) -> Iterator[Limit]:
        """First the extreme slopes, which are most often the slowest, and then those between."""
        if len(self.classes) < len(self.loop.oracles):
            return
        ends = [side for one in self.classes.values() for side in [(0.0, 1.0), (0.5, 1.0, 0.0)][: one.sides]]
        box = np.array(list(islice(product(*ends), _MOST_CORNERS))).T
        rates = self._rates(box)
        for corner in np.argsort(rates.round(12), kind="stable")[:3]:
            yield from self._solved(box[:, corner])
        best, least, random = box[:, rates.argmin()], rates.min(), np.random.default_rng(0)
        shape = len(ends), _SAMPLES
        for round_ in range(_ROUNDS if len(ends) > 1 else _ROUNDS // 3):
            # Steps of all sizes, along some sides only, follow the edges on which the slowest slopes lie.
            steps = random.normal(size=shape) * 10 ** random.uniform(-4, -0.5, _SAMPLES) * (random.random(shape) < 0.6)
            box = (best[:, None] + steps if round_ >= len(ends) else random.uniform(-0.3, 1.3, shape)).clip(0, 1)
            rates = self._rates(box)
            if rates.min() < least - 1e-11 * abs(rates.min()):
                best, least = box[:, rates.argmin()], rates.min()
        yield from self._solved(best)

    def _slopes(self, box: Array) -> dict[str, Array]:
        sides = np.split(box, np.cumsum([one.sides for one in self.classes.values()])[:-1])
        return {name: one.at(side) for (name, one), side in zip(self.classes.items(), sides, strict=True)}

    def _rate(self, eigenvalue: Any) -> Any:
        return 1 - abs(eigenvalue) ** 2 if self.loop.discrete else -2 * eigenvalue.real

    def _rates(self, box: Array) -> Array:
        """The slowest decay that the measure sees, at each column of the box."""
        loop, size, slopes = self.loop, self.loop.size, self._slopes(box)
        arguments, motion, rows, points = self.tables
        gains = np.array([slopes[one.oracle] for one in loop.inputs]).reshape(-1, box.shape[1]).T[..., None]
        # The ridge keeps a proximal step that meets a negative curvature from making the batch singular.
        feedback = np.eye(len(arguments)) * (1 + 1e-15) - gains * arguments[:, size:]
        inputs = np.linalg.solve(feedback, gains * arguments[:, :size])
        values, states = np.linalg.eig(motion[:, :size] + motion[:, size:] @ inputs)
        modes = np.concatenate([states, inputs @ states], axis=1)
        atoms = {
            atom: slopes[name].real[:, None] * abs(point @ modes) ** 2 / 2
            for (atom, (name, _)), point in zip(loop.atoms.items(), points, strict=True)
        }
        measure, *facts = loop.read(self.forms, (rows @ modes).swapaxes(0, 1), atoms.__getitem__)
        usable = (measure > 0) & self._has_minimiser({name: slope.real for name, slope in slopes.items()})[:, None]
        for fact in facts:
            usable &= fact >= 0
        return np.where(usable, self._rate(values), np.inf).min(axis=1)

    def _has_minimiser(self, slopes: Mapping[str, Any]) -> Any:
        """A zero of the gradients of a sum must minimise it, and be the only one if a distance is measured."""
        total = sum(to_float(weight) * slopes[name] for name, weight in self.loop.system.dynamics.rest.weights.items())
        if self.loop.system.dynamics.distances:
            return total > 0
        return (total >= 0) | (not all(oracle.is_function for oracle in self.loop.oracles.values()))

    def _solved(self, point: Array) -> Iterator[Limit]:
        loop = self.loop
        floats = {name: complex(slope[0]) for name, slope in self._slopes(point[:, None]).items()}
        exact = {name: slope for name, one in self.classes.items() if (slope := one.exact(floats[name]))}
        if len(exact) < len(floats) or not self._has_minimiser({name: z.real for name, z in floats.items()}):
            return
        if mode := self._slowest_mode(exact):
            rate, _, states = mode
            states = states / states[np.flatnonzero(abs(states) > 1e-30 * abs(states).max())[0]]
            flat = not any(z.imag for z in floats.values()) and (abs(states.imag) <= 1e-15 * abs(states)).all()
            functions = {name: Linear(z.real, z.imag) for name, z in floats.items()}
            yield Limit(
                float(np.nextafter(rate, np.inf)) if rate > _NOTHING else 0.0,
                loop.system.clock.constant_decay,
                "asymptotic" if loop.system.varying else "exact",
                loop.formulas(functions) + (", where the measure grows" if rate < -_NOTHING else ""),
                functions,
                loop.start(states, 1 if flat else 2),
            )

    def slow_turns(self) -> Iterator[Limit]:
        """Ever slower rotations. If the rate is like turn^a and the measure like turn^b, the worst at t is t^(-b/a)."""
        if len(self.loop.oracles) != 1 or not self.classes:
            return
        [(name, slopes)] = self.classes.items()
        if not slopes.turning or sign(slopes.low) > 0:
            return
        turns = slopes.scale * 2.0**-20, slopes.scale * 2.0**-30
        exact = [slopes.exact(slopes.edge(turn)) for turn in turns]
        modes = [mode for slope in exact if slope and (mode := self._slowest_mode({name: slope})) and mode[0] > 0]
        if len(modes) < 2:
            return
        a, b = math.log2(modes[0][0] / modes[1][0]) / 10, math.log2(modes[0][1] / modes[1][1]) / 10
        if max(abs(a - round(a)), abs(b - round(b))) < 1e-3 and round(a) > 0:
            turn = min(turns[0] * (modes[0][0] * HORIZON) ** (-1 / a), slopes.scale / 4)
            functions = {name: Linear(slopes.edge(turn).real, turn)}
            description = f"{self.loop.formulas(functions)}, {self.loop.at_horizon()}"
            start = self.loop.start(modes[0][2], 2)
            yield Limit(round(b) / round(a), "polynomial", "asymptotic", description, functions, start, horizon=HORIZON)

    def _slowest_mode(self, slopes: Mapping[str, Slope]) -> tuple[float, float, Array] | None:
        """The rate, measure and states of the slowest eigenvector that the measure sees and the facts allow."""
        with precision(_BITS):
            return self._eigenvector({name: acb(enclose(real), enclose(turn)) for name, (real, turn) in slopes.items()})

    def _eigenvector(self, slopes: Mapping[str, acb]) -> tuple[float, float, Array] | None:
        loop, size = self.loop, self.loop.size
        arguments, motion, rows, points = (loop.table(vectors, lambda x: acb(enclose(x))) for vectors in self.vectors)
        closed = np.eye(size, dtype=int).astype(object)
        if loop.inputs:
            gains = np.array([[slopes[one.oracle]] for one in loop.inputs]) * arguments
            feedback = acb_mat((np.eye(len(gains), dtype=int).astype(object) - gains[:, size:]).tolist())
            if not abs(feedback.det()) > 0:
                return None
            closed = np.vstack([closed, feedback.solve(acb_mat(gains[:, :size].tolist())).tolist()])
        values, vectors = acb_mat((motion @ closed).tolist()).mid().eig(right=True, algorithm="approx")
        forms = [loop.system.measure, *(fact.form for fact in loop.system.facts.values())]
        for index in sorted(range(size), key=lambda index: float(self._rate(values[index]))):
            states = np.array([vectors[row, index] for row in range(size)])
            mode = closed @ (states / max(states, key=lambda x: float(abs(x))))
            atoms = {
                atom: slopes[name].real * abs(point @ mode) ** 2 / 2
                for (atom, (name, _)), point in zip(loop.atoms.items(), points, strict=True)
            }
            measure, *facts = loop.read(forms, rows @ mode, atoms.__getitem__, enclose)
            if measure > arb(_NOTHING) and not any(fact < -arb(_NOTHING) for fact in facts):
                return float(self._rate(values[index])), float(measure), mode[:size].astype(complex)
        return None
