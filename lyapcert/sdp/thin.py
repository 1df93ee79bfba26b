"""Moved."""

from lyapcert.sdp.faces import on_face_of  # noqa: F401
from lyapcert.sdp.recentring import thin_point  # noqa: F401
