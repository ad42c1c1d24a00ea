"""What the synergy analysis stores, and the tasks that make it."""
