"""Kernels that rewire a network at fixed degrees."""
