"""Images from EEG."""
