"""The networks that `streetbuild train` fits, and how they serve `run` and `describe`."""
