"""What the usual words in the names of files, folders and columns mean."""

import re


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Before a number, these say whose clip it is.
PERSON_WORDS = _words(
    """actor athlete child group individual participant patient performer person player proband signer student
    sub subj subject user volunteer worker"""
)
# These often do, but s can also be a session, and p a part. The likelier ones have a higher weight.
PERSON_LETTERS = {"p": 8.0, "s": 2.0, "g": 2.0, "u": 2.0, "id": 2.0}
# Before a number, these count the clips of one person, or the cameras.
COUNTER_WORDS = _words(
    """angle attempt c cam camera chunk d e ep episode part piece r rep repeat repetition run seg segment seq
    sequence t take trial try view"""
)
# These describe a file or a shot, and name nobody.
PLAIN_WORDS = _words(
    """aug augmented back clip clips color colour copy data depth dsc fast file flip flipped front image img
    indoor left mirrored mov mvi of outdoor pose poses rec recording recordings rgb right sample side skeleton
    skeletons slow top vid video videos"""
)
_SPLIT = re.compile(r"(train|val|test)(?:ing|id|idate|idation)?[ _-]?(?:set|data|videos|clips)?", re.I | re.A)


def split_named(text: str) -> str | None:
    """Return ``train``, ``val`` or ``test`` for a name such as ``Training set``, and otherwise None."""
    match = _SPLIT.fullmatch(text)
    return match[1].lower() if match else None
