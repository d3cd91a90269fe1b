"""The identification paper's group-aligned matching and its baselines, as docs/identification.md describes them."""
