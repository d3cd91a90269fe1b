"""Cameras, footprints and lines of sight. docs/conventions.md defines the frames."""
