"""Seeded streets with exact truth, for the demo, the tests and training. docs/simulator.md describes them."""
