"""What every family's play in text shares: turns, quoting, and reading replies."""
