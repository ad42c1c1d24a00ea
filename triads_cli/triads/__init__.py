"""The stages of the triad analysis."""
