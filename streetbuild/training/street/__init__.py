"""Making the default perception weights: `python -m streetbuild.training.street --help`."""
