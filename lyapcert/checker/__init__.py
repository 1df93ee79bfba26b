"""The exact check of a proof. It takes trees, imports no parser and no solver, and alone makes theorems."""
