"""Reading a whole facade with a learned model."""
