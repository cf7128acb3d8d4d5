"""The query paper's tasks: the weapon level (with the `nethack` extra) and the corpse bandit."""
