"""Results as terminal text, files and HTML."""
