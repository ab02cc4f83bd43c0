"""Scheduled runs and the demo."""
