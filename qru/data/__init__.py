"""Datasets on disk, and the store of their photos' features."""
