"""Turns columns of text into typed ones, going by every cell. Knows no file format."""
