"""Designing, writing and checking stories."""
