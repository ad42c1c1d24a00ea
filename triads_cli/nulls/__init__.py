"""Maximum-entropy null models: fitting, sampling and rewiring."""
