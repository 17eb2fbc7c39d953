"""Pretrained networks, their weights and their features."""
