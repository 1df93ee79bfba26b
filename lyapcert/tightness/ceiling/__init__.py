"""The search for a ceiling: a proof that no V of a family gives a higher rate."""
