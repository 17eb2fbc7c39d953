"""Random changes to a batch, as pure functions of a key."""
