"""A package outside loregym that adds an agent, an env family, a format and a reward."""
