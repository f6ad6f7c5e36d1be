"""The Explain step."""
