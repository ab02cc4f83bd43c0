"""sqlglot trees. Nothing here touches a connection."""
