"""Settings, the output folder and the workers, shared by both analyses."""
