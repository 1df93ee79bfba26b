"""Moved."""

from lyapcert.sdp.faces import null_vectors  # noqa: F401
from lyapcert.sdp.recognition import complexity, decimal, quadratic_irrational, recognised, simple  # noqa: F401
