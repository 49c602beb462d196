"""Defaults that can be told from the same value passed in."""


class Default(str):
    """It reads and compares as its text. A caller who passes that text has made a choice."""
