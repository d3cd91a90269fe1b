"""From pixels to observations. Importable without Ray or geopandas."""
