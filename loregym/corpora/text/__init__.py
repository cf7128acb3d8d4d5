"""From plain text to tokens, sentences and windows, with their character offsets."""
