"""Searches for where the KPI differs: `segments` and the automatic tree."""
