"""Arguments in, one call, an exit status out."""
