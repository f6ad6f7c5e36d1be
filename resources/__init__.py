"""Prompts, templates and the text of the demo."""
