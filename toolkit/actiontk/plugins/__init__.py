"""Finding, describing and loading entry-point plugins."""
