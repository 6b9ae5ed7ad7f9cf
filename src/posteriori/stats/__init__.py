"""Sums over rows that add, subtract and follow their schema as it grows."""
