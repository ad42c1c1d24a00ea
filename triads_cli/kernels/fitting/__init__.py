"""Kernels that sum over pairs of nodes for the solvers."""
