"""What takes many searches or runs: formulas over ranges, tuning, sweeps and simulations."""
