"""Refuses at once a problem whose SDP would not fit in memory, and names the size that would."""

from dataclasses import replace

from lyapcert.errors import ProblemError
from lyapcert.model.system import System, system_of
from lyapcert.sdp.bracket import bisect
from lyapcert.sdp.numeric import MOST_BYTES, bytes_needed


def _unknowns(system: System) -> int:
    return len(system.pieces()) + len(system.facts) + len(system.present_facts)


def _bytes(system: System) -> int:
    """For the whole family: a sign for each multiplier, and the two blocks of the proof."""
    signs = len(system.facts) + len(system.present_facts)
    return bytes_needed(_unknowns(system), signs, [len(system.rows)] * 2)


def require_room(system: System) -> None:
    """Raise a ProblemError if the search would need more than `MOST_BYTES`."""
    if _bytes(system) <= MOST_BYTES:
        return

    def fits(memory: int) -> bool:
        return _bytes(system_of(replace(system.problem, memory=memory))) <= MOST_BYTES

    memory, _ = bisect(fits, -1, system.problem.memory, middle=lambda good, bad: (good + bad) // 2)
    remedy = f"The largest memory that fits is {memory}."
    if memory < 0:
        # Unknowns grow as the square of the rows, and the memory as the square of the unknowns.
        rows = int(len(system.rows) * (MOST_BYTES / _bytes(system)) ** 0.25)
        remedy = f"It has {len(system.rows)} states, gradients and noises in all, and about {rows} would fit."
    cause = f"this search has {_unknowns(system):,} unknowns, and would need about {_bytes(system) / 1e9:.1f} GB"
    raise ProblemError(cause, None, remedy)
