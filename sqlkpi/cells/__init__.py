"""A KPI and dimensions resolved against a source, and the sums every verb reads."""
