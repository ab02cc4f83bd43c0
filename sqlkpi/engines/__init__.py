"""What runs a query. The only driver imports."""
