"""The engine's warnings, as Python's."""


class TimingWarning(UserWarning):
    """A reason not to trust a time. Its text says what to do about it."""
