"""Moved."""

from lyapcert.sdp.faces import Face, forced_zeros, presolve  # noqa: F401
