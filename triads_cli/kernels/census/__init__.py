"""Kernels that count triads."""
