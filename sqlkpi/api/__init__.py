"""The objects users hold."""
