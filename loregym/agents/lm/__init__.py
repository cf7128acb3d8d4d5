"""The agent `lm`: a prompted language model, local or behind an OpenAI-compatible server."""
