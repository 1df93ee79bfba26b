"""The searches in one variable."""

import math

import pytest

from lyapcert.sdp.bracket import bisect, geometric_mean, golden_section


def test_bisection_ends_at_neighbouring_doubles_from_either_side():
    good, bad = bisect(lambda x: x * x > 2, 1e9, 1e-9, middle=geometric_mean)
    assert bad <= math.sqrt(2) <= good <= bad * (1 + 1e-15)


def test_bisection_on_whole_numbers():
    assert bisect(lambda n: n * n <= 200, 0, 100, middle=lambda a, b: (a + b) // 2) == (14, 15)


def test_golden_section_finds_a_minimum_and_takes_the_higher_of_equal_values():
    assert golden_section(lambda x: x - math.log(x), 0.1, 9, 1e-6) == pytest.approx((1, 1), abs=2e-6)
    assert golden_section(lambda x: max(x, 3), 0, 9, 1e-6) == pytest.approx((3, 3), abs=2e-6)
