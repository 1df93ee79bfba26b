"""The searches for proofs. `driver.search` finds the rate, and `finishing.finish` the theorem that is printed."""
