"""The one exception for mistakes that a user can put right."""


class LoregymError(ValueError):
    """Bad input or a missing resource. The message says what, where and what to do; the CLI prints only it."""
