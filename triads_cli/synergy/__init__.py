"""The stages of the synergy analysis, and the scan."""
