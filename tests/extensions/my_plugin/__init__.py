"""A package outside loregym that adds an agent, an env family and a corpus format."""
