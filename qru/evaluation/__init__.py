"""Scores for answers and for explanations."""
