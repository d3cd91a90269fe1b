"""From observations and poses to each building's attributes."""
