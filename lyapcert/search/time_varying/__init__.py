"""The search for a V whose coefficients depend on time: polynomial and stretched rates, and varying equations.

Every unknown of the proof is a short sum of powers of s = t + shift. The search first finds the best rate that holds
as t tends to infinity, which is a question about leading coefficients, and then a proof of it for all t >= T.

    exponents.py        which powers of s the data suggest
    frozen.py           which kind of decay the quadratics of the class allow
    differential.py     the LMI whose unknowns are functions of time
    ansatz.py           the powers that each unknown gets
    expansion.py        each entry of the LMI as a series in s; families.py keeps one for each ansatz
    asymptotic_rate.py  the best rate at infinity, by sdp/asymptotic.py
    proving.py          which ansatz and which start to try for that rate
    all_times.py        a proof from a given start on, by sampled.py and the checker
    offsets.py          the terms of the bound that absorb the noise
    second_stage.py     two functions, for an exponent that one V only approaches
    weaker.py           proofs that do without strong convexity
    strategy.py         which rates to try

When more than the rate is read, finishing.py looks for a theorem of more use, by refined.py and usefulness.py.
"""
