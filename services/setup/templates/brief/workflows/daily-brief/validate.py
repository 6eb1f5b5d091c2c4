"""Your own rules for the brief.

Each line that it prints goes back to the editor, and exiting with 0 accepts the brief.
"""

import json
import re
import sys

ADVICE = re.compile(
    r"(매수|매도)(하세요|하라|할 때|\s?추천|를 추천|를 권)|사세요|파세요"
    r"|\b(should|time to) (buy|sell)\b",
    re.IGNORECASE,
)

faults = []
for index, row in enumerate(json.load(sys.stdin)["output"]["events"]):
    if ADVICE.search(row["why_it_matters"]):
        faults.append(f"/events/{index}/why_it_matters: give no advice to buy or sell")
    if row["why_it_matters"].strip() == row["event"].strip():
        faults.append(f"/events/{index}/why_it_matters: it repeats the event; keep fact and interpretation apart")
print("\n".join(faults))
sys.exit(1 if faults else 0)
