"""Why the KPI moved between two periods."""
