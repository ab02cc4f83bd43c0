"""All that is written to a database."""
