"""What each verb returns, as plain data."""
