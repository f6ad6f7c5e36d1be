"""The Scan step."""
