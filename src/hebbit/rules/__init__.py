"""Learning rules: patterns to integer weights."""
