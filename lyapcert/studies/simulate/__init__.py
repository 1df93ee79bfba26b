"""Runs the typed equations on concrete functions, in floating point.

The equations are evaluated as they were typed, and the model's generator is not used. So a trajectory is a second
opinion on a theorem. `trajectory` is the way in: it reads the `options`, builds an `evaluator`, advances it by one of
the `schemes`, and looks for `objections` to the claim that the functions are in their classes.
"""
