"""What the triad analysis stores, and the tasks that make it."""
