"""The dynamics as a linear system whose inputs are the gradients. A concrete function closes the loop."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from lyapcert.exact.linear import ZERO, Subspace
from lyapcert.exact.scalars import Scalar, leading, to_float
from lyapcert.model.basis import SOLUTION
from lyapcert.model.forms import ATOM, Form, Vector, unit_vector
from lyapcert.model.syntax import Variable
from lyapcert.model.system import System
from lyapcert.sdp.backends import Array
from lyapcert.tightness.slow_functions.functions import SlowFunction, as_points

HORIZON = 1000.0
"""The time at which a family of ever flatter functions is shown."""
_ROWS = 1000
"""Where the keys of the rows begin, so that they are solved for the states and the inputs."""


@dataclass(frozen=True)
class Input:
    """A gradient at `argument`, or a Hessian applied to it."""

    oracle: str
    argument: Vector
    is_gradient: bool


class Loop:
    """Vectors here combine keys: the states, then the inputs, then the noises. The solution is 0."""

    def __init__(self, system: System) -> None:
        self.system, dynamics = system, system.dynamics
        self.oracles, self.discrete = dynamics.oracles, system.problem.clock == "k"
        nodes = [dynamics.row_origins[row][0] for row in dynamics.states]
        self.states = sorted((node.name, node.order) for node in nodes if isinstance(node, Variable))
        self.size = len(self.states)
        images = [
            (Input(name, argument, is_gradient), image)
            for name, oracle in self.oracles.items()
            if not oracle.linear
            for argument, image, is_gradient in (
                *((sample.point, sample.gradient, True) for sample in oracle.samples[1:]),
                *((direction, image, False) for _, direction, image in oracle.probes),
            )
            if image
        ]
        self._solved = Subspace(unit_vector(_ROWS + row) for row in dynamics.fixed_rows)
        # A slow function has one minimiser, which is then the nearest.
        for _, nearest in (pair for oracle in self.oracles.values() for pair in oracle.distances):
            self._solved.impose(self.vector(nearest.point))
        named = [*(dynamics.values[key] for key in self.states), *(image for _, image in images)]
        for key, vector in enumerate(named):
            self._solved.impose(self.vector(vector) - unit_vector(key))
        self.noises = [row for row in range(len(system.rows)) if _ROWS + row not in self._solved.pivots]
        for key, row in enumerate(self.noises, len(named)):
            self._solved.impose(unit_vector(_ROWS + row) - unit_vector(key))
        self.inputs = [Input(one.oracle, self.vector(one.argument), one.is_gradient) for one, _ in images]
        self.width = len(named)
        self.motion = [self.vector(dynamics.values[name, order + 1]) for name, order in self.states]
        """Each state's derivative, or its next value."""
        self.rows = [self.vector(unit_vector(row)) for row in range(len(system.rows))]
        self.atoms = {
            atom: (call.name, self.vector(dynamics.sample(call, offset).point))
            for atom, (call, offset) in dynamics.atom_origins.items()
        }
        """The function and the point of each value."""
        self.equilibrium = [
            dynamics.rest.states[name].get(SOLUTION, ZERO) if self.discrete or not order else ZERO
            for name, order in self.states
        ]
        """The states if the solution were 1, which is where they stay if there is no gradient."""

    def vector(self, of_rows: Vector) -> Vector:
        return self._solved.reduce(Vector({_ROWS + row: factor for row, factor in of_rows.items()}))

    def driving(self) -> list[int]:
        """The keys of the inputs that move the states."""
        return sorted({key for vector in self.motion for key in vector if self.size <= key < self.width})

    def input(self, key: int) -> Input:
        return self.inputs[key - self.size]

    def table(self, vectors: Sequence[Vector], number: Callable[[Scalar], Any] = to_float) -> Array:
        """The factors of the states and inputs in each vector. Those that depend on time are at their limits."""
        cells = [[number(final(vector.get(key, ZERO))) for key in range(self.width)] for vector in vectors]
        return np.array(cells).reshape(len(vectors), self.width)

    def read(self, forms: Sequence[Form], rows: Any, value: Callable[[int], Any], number: Any = to_float) -> list[Any]:
        """Forms on rows that are complex numbers or arrays. `value` gives the atoms; constants are left out."""
        return [
            sum(
                number(final(factor)) * (value(j) if i == ATOM else (rows[i] * rows[j].conjugate()).real)
                for (i, j), factor in form.items()
                if i != ATOM or j in self.atoms
            )
            for form in forms
        ]

    def start(self, states: Array, dim: int) -> dict[str, Array]:
        """From one complex number for each state."""
        names = np.array([name for name, _ in self.states])
        return {name: as_points(states[names == name], dim) + 0.0 for name in dict.fromkeys(names.tolist())}

    def start_at_rest(self, distance: float = 1.0) -> dict[str, Array]:
        return self.start(np.array([distance * to_float(x) for x in self.equilibrium]), 1)

    def at_horizon(self) -> str:
        return f"at {self.system.problem.clock} = {HORIZON:g}; a later time takes a flatter one"

    def formulas(self, functions: Mapping[str, SlowFunction]) -> str:
        return " and ".join(one.formula(name, self.oracles[name].is_function) for name, one in functions.items())


def final(factor: Scalar) -> Scalar:
    """The limit as time grows."""
    order, coefficient = leading(factor) if factor else (ZERO, ZERO)
    if order > 0:
        raise OverflowError("a coefficient grows without bound")
    return ZERO if order else coefficient
