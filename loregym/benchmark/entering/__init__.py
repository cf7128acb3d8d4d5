"""From a suite to entries: what is run, where it runs, and the evidence that it leaves."""
