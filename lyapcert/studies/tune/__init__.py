"""The best parameters in a box, by searches that need neither derivatives nor a certificate everywhere.

scores.py     how good one choice of parameters is
landscape.py  the box as the unit cube, and the points tried so far
line.py       the search in one parameter
simplex.py    the search in several
choice.py     the final choice, by proved rates and simple values
bounds.py     the second search, for the least bound
"""
