"""A module for each recipe: `prepare(sources, settings)` reads and checks its data, `learn(data, course)` trains."""
