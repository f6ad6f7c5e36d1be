"""Generative explanation-mediated validation (GEM-V) of language selectivity in fMRI."""

__version__ = "0.1.0"
