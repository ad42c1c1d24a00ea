"""Triadic motifs and technology synergies against maximum-entropy null models."""

__version__ = "0.3.0"
