"""Streams of EEG: recording a study, decoding as the signal arrives, and playing files as streams."""
