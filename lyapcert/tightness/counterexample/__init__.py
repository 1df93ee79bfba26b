"""Why a given V is not certified: which inequality fails, when, and on which values.

`search` tries the inequalities in turn, `values` finds short numbers on which one fails, and `shown` words them.
"""
