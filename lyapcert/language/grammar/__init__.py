"""The second stage: ASCII text cut into statements, and each statement parsed into sums, products and brackets.

It knows which names are parameters and which letter is the time, but not what any other name stands for.
"""
