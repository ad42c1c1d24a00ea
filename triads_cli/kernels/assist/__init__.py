"""Kernels of the synergy analysis."""
