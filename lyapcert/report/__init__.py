"""Theorems and their proofs as text, LaTeX and figures. Nothing here decides what is true."""
