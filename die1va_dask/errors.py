"""The error that users can act on."""


class InputError(ValueError):
    """Data or settings that cannot be used. The message is one line and names the cause."""
