"""Matrix's ids, as Guildhall has them. The few characters that it does not take are percent-encoded."""

import string
from urllib.parse import quote, unquote

ALLOWED = "".join(set(string.punctuation) - set('%"*/<>\\|`'))


def to_guildhall(matrix_id: str) -> str:
    return quote(matrix_id, safe=ALLOWED)


def to_matrix(guildhall_id: str) -> str:
    return unquote(guildhall_id)


def to_matrix_user(guildhall_id: str) -> str:
    """A model may write the mention `<@@jay:example.org>` with one `@`."""
    return "@" + to_matrix(guildhall_id).removeprefix("@")
