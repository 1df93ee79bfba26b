"""Real algebraic numbers, such as 3 - sqrt(5), as elements of number fields."""
