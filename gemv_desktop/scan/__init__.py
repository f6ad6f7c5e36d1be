"""Word timing, exported stimuli, and the virtual participant."""
