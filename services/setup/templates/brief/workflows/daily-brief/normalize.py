"""Your own rules for the day's articles.

The step's inputs come on standard input, and what it prints is its artifact.
"""

import json
import sys
from urllib.parse import urlsplit

# Query keys by which these outlets count their readers. They are no part of an article's address.
COUNTERS = {"input", "section", "ref", "from"}


def without_counters(url: str) -> str:
    parts = urlsplit(url)
    kept = [pair for pair in parts.query.split("&") if pair and pair.split("=")[0] not in COUNTERS]
    return parts._replace(query="&".join(kept)).geturl()


articles = json.load(sys.stdin)["urls"]
# A time is never guessed. Guildhall counts what is left out, and reports a source that loses every article as a gap.
dated = [article for article in articles if article["published_at"]]
print(json.dumps([article | {"url": without_counters(article["url"])} for article in dated], ensure_ascii=False))
