"""Formulas in parameters that range, such as b - sqrt(b^2 - 4*mu), and proofs of their signs all over the range."""
