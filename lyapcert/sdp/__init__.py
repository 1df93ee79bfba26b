"""Semidefinite programs with exact data: solved in floating point, and rounded to exact solutions.

Start from `lmi.Lmi`, which states one, and `rates.maximise_rate` or `rounding.exact_point`, which solve it.
"""
