"""Correcting poses, and linking facades to footprints."""
