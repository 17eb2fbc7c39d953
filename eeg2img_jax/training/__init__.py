"""One loop, and the stages that it runs."""
