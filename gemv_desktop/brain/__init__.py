"""Maps of a value for each column, laid on a flat cortex or on slices, and saved as images or figures."""
