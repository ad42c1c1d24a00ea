"""A real package, so that it wins over the stray top-level `tests` that a peer in the test extra installs."""
