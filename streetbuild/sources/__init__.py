"""Imagery and maps from public services, as the tables that `run` reads."""
