"""Rebuilding the facade reader's weights."""
