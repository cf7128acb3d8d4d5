"""Events from plain text: reading it, playing a trained run on it, and writing what was found."""
