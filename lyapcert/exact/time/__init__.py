"""Functions of time, such as 3/t or (t + 1)^(-2/3), and proofs of their signs for all t > T."""
