"""The triad report: its page, figures and summary."""
