"""Sums over label trees, the best one, and the result that is read off it. None of it needs torch."""
