"""The Stories step."""
