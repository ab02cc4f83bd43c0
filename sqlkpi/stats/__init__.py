"""Tests and corrections on small arrays. Knows no SQL."""
