"""The error and the warning that users can act on."""


class InputError(ValueError):
    """Data or settings that cannot be used. The message is one line and names the cause."""


class StudyWarning(UserWarning):
    """A reason to doubt a study's figures, something done to protect them, or a failed method."""
