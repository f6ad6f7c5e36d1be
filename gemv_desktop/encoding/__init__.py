"""Features, resampling, ridge and the n-gram catalogue. Needs only numpy, scipy, torch and transformers."""
