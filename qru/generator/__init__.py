"""Writes questions from facts about training photos. All of its output is marked as generated."""
