"""Runs the loaders side by side and reports on them. Needs only the standard library."""
