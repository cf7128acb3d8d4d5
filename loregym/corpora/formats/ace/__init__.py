"""ACE 2005 as the LDC ships it."""
