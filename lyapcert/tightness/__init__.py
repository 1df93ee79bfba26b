"""How good a theorem is, from the other side.

- `ceiling`: a checked proof that no V of the family gives a higher rate.
- `slow_functions`: members of the class on which the dynamics is slow, so that no theorem has a higher rate.
- `counterexample`: values on which a given V fails one of its inequalities.
- `membership`: whether concrete functions are in a class. Simulations use it too.
"""
