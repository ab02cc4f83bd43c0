"""Files, frames and tables, each as one typed relation."""
