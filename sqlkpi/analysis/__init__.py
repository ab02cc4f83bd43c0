"""The verbs that answer questions."""
