"""The query paper's tasks: the weapon level, which needs the `nethack` extra, and the corpse bandit."""
