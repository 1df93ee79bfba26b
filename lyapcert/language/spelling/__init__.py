"""The first stage: Unicode, LaTeX and the idioms of papers, rewritten as one ASCII notation.

No name has a role yet. A rule may drop a mark only if it means nothing whatever the names stand for, as a thin space
or the size of a bracket does. Any other mark is refused here, or left in the text for a later stage to judge.
"""
