"""What a check has against a feature."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Sign:
    """Only a `decisive` sign refuses a book.

    Honest features show the weaker ones now and then. But an export with one column that was
    recorded later mostly has more, so they are listed when the book is refused anyway.
    """

    feature: str
    evidence: str
    decisive: bool
