"""Exact arithmetic: every number that the checker computes with. Nothing here rounds without an error bound.

The core works on rationals: `scalars` and `elementary` (what can be asked of a number), `linear` (elimination),
`ldl` and `positivity` (semidefiniteness) and `budget` (limits). Each other kind of number implements
`kinds.Nonrational`, and is loaded when one is first met: `algebraic`, `time` and `parametric`.
"""
