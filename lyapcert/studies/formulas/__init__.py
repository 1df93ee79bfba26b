"""`for_all`: one theorem for a whole range of parameters, with the rate, V and the multipliers as formulas.

The range is covered by pieces. Each comes from the ordinary theorem at one sample point, whose numbers are turned
into formulas. Nothing here is trusted: the checker proves each piece and the cover.

    cover.py        adds pieces until no gap is left
    sampling.py     draws sample points; boundaries.py finds the equations of a gap that has no interior
    pieces.py       the search for one piece, which uses the modules below
    local.py        formulas whose signs are read at the sample point
    templates.py    V and the multipliers with unknown coefficients; exponents.py, starts.py and offsets.py serve it
    pencils.py      the LMI in those coefficients
    rates.py        the formula for the best rate
    solving.py      a solution of the LMI in formulas, from equations.py and feasibility.py
    tangents.py     the tangent to a Łojasiewicz inequality with noise
    scaling.py      a short cut where the parameters are only a choice of units
    conditions.py   where a proof in formulas is valid
    claims.py       a rate that the user claims, and a point where it fails
    conjectures.py  what is reported if a formula fits and has no proof
"""

from lyapcert.studies.formulas.conjectures import Conjecture
from lyapcert.studies.formulas.cover import for_all

__all__ = ["Conjecture", "for_all"]
