"""Networks as arrays, the keys of layers, and the 13 patterns."""
