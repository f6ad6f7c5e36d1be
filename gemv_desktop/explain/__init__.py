"""Targets, and explanations of them by summarising and scoring."""
