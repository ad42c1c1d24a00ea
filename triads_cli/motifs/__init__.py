"""The triad analysis: one layer in, named results out."""
