"""Flood loss: buildings and water depths in, money out."""
