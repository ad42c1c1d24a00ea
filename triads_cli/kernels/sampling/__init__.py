"""Kernels that draw networks from a fitted model."""
