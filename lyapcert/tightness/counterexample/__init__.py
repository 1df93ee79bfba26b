"""The search for values on which a given V fails."""
