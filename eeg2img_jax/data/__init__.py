"""Recordings to labelled windows, and their splits."""
