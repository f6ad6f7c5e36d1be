"""Files in: runs, words and preprocessing."""
