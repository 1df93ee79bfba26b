"""Slow functions: members of the class, each with a start, on which the measure decays slowly.

`search` tries the families `linear`, `oscillation`, `flat`, `powers` and `spirals`. Each reads the dynamics as a
Lur'e system (`lure`), and works out its slowest member and that member's rate from the coefficients.
"""
