"""Known values, elevations, and estimates for what no image shows."""
