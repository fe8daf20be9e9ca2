"""Comparing names as people write them."""

import re
import unicodedata


def fold_name(name: str) -> str:
    """Return one text for names that differ only in letter case or in what separates their words."""
    folded = unicodedata.normalize("NFKC", name).casefold()
    # A hyphen counts as a separator only between words, so that -1 and 1 stay apart.
    words = re.sub(r"(?<=\w)-+(?=\w)|_|\s-+\s", " ", folded).split()
    return " ".join(words) or folded
