"""Training the default models."""
