"""From a theorem with the best rate to the one that is printed. This runs when more than the rate is first read."""

from collections.abc import Callable

from lyapcert.checker.kernel import Theorem
from lyapcert.exact.scalars import Scalar
from lyapcert.sdp.backends import Backend
from lyapcert.sdp.floats import quietly
from lyapcert.search.strategy import Task

IMPROVEMENTS: list[Callable[[Theorem, Task], Theorem]] = []
"""In turn. Each returns a checked theorem of the same decay and rate, or the one that it was given."""


@quietly
def finish(theorem: Theorem, backend: Backend, rate: Scalar | None = None) -> Theorem:
    """The theorem with small constants, a short V and its corollaries. `rate` is the one that the user asked for."""
    task = Task(theorem.system, backend, rate)
    for improve in IMPROVEMENTS:
        theorem = improve(theorem, task)
    return theorem
