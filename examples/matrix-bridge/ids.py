"""Matrix's ids, as Guildhall has them. The few characters that it does not take are percent-encoded."""

import string
from urllib.parse import quote, unquote

ALLOWED = "".join(set(string.punctuation) - set('%"*/<>\\|`'))


def to_guildhall(matrix_id: str) -> str:
    return quote(matrix_id, safe=ALLOWED)


def to_matrix(guildhall_id: str) -> str:
    return unquote(guildhall_id)
