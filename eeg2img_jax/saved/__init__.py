"""A trained model: on disk, as pure functions, and as a predictor of raw EEG."""
