"""Scoring a run against a user's truth."""
