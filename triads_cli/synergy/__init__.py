"""The synergy analysis: two panels in, named results out."""
