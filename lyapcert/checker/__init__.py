"""Certificates and their exact check. Nothing here imports a solver."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from lyapcert.certificate import load
from lyapcert.checker import kernel
from lyapcert.checker.kernel import Theorem

if TYPE_CHECKING:
    from lyapcert.checker.ceiling import Ceiling
    from lyapcert.checker.ranges import RangeTheorem

__all__ = ["Theorem", "check"]


def check(certificate: Mapping[str, Any] | str | os.PathLike[str]) -> Theorem | RangeTheorem | Ceiling:
    """What a certificate, or the file at a path, proves. Raises CertificateError if it proves nothing."""
    certificate = load(certificate)
    match certificate.get("kind"):
        case "range":
            from lyapcert.checker.ranges import check_range

            return check_range(certificate)
        case "ceiling":
            from lyapcert.checker.ceiling import check_ceiling

            return check_ceiling(certificate)
    return kernel.check(certificate)
