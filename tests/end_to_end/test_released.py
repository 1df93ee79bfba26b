"""Files that a release saved still open. Each folder of released/ is one version of the format, and is never edited."""

import json
from pathlib import Path

import pytest

import lyapcert

RELEASED = Path(__file__).parents[1] / "released"


@pytest.mark.parametrize("path", sorted(RELEASED.glob("*/*.json")), ids=lambda path: path.stem)
def test_a_saved_certificate_still_proves_its_rate(path):
    assert lyapcert.check(path).certificate["rate"] == json.loads(path.read_text("utf-8"))["rate"]


def test_a_saved_problem_still_has_its_rate():
    assert lyapcert.certify(RELEASED / "1" / "problem.toml").rate_exact == "1/2"
