"""From a code to a picture."""
