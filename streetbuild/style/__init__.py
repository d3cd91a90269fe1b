"""Architectural style, from the elements that show it."""
