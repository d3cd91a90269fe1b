"""Dense model-made labels for the training pictures."""
