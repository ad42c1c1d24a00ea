"""The synergy report: its page, figures and summary."""
