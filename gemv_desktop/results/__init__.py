"""Driving scores and their statistics."""
