"""Networks that score images and take no part in training."""
