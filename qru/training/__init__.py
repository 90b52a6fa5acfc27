"""Fits networks and proposal heads."""
