"""The search for proofs that use a Łojasiewicz exponent other than 1/2."""
