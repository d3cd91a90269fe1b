"""Buildings in the formats that other risk and city models load."""
