"""`loregym extract` with one encoder layer, from 1 and 10 MB of text to JSON Lines and a page."""

from samples import SENTENCES, trained
from timing import LOREGYM, RUNS, command, keep

run = trained(1, "--set", "hidden=32")
text = ("\n\n".join(SENTENCES) + "\n\n").encode()
results = {}
outputs = ("--out", RUNS / "events.jsonl", "--html", RUNS / "events.html", "--overwrite")
for megabytes in (1, 10):
    copies = round(megabytes * 1e6 / len(text))
    (RUNS / "text.txt").write_bytes(text * copies)
    cost = command(LOREGYM, "extract", run, RUNS / "text.txt", *outputs)
    results[f"{megabytes} MB"] = {"sentences": copies * len(SENTENCES), **cost}
keep("memory", results)
