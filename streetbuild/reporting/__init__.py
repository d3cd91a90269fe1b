"""A run's results as one HTML file."""
