"""How good a theorem is: ceilings on what V can prove, slow functions, and counterexamples to a given V."""
