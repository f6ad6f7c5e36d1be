"""The brain viewer that the steps share."""
