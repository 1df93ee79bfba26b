"""Moved."""

from lyapcert.sdp.faces import Interior, interior  # noqa: F401
from lyapcert.sdp.rounding import Preference, exact_point, holds, mixed, preferred, rounded  # noqa: F401
from lyapcert.sdp.tolerances import NOISE_LEVEL  # noqa: F401
