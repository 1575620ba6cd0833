"""How a command fails."""


class CommandError(Exception):
    """A failure that is reported as one sentence, with status 2."""
