"""`loregym extract` on 1 MB and on 10 MB of text, writing JSON Lines and the page, with one encoder layer."""

from samples import SENTENCES, trained
from timing import LOREGYM, RUNS, command, keep

run, text, results = (
    trained(1, "--set", "hidden=32"),
    ("\n\n".join(SENTENCES) + "\n\n").encode(),
    {},
)
outputs = ("--out", RUNS / "events.jsonl", "--html", RUNS / "events.html", "--overwrite")
for megabytes in (1, 10):
    copies = round(megabytes * 1e6 / len(text))
    (RUNS / "text.txt").write_bytes(text * copies)
    cost = command(LOREGYM, "extract", run, RUNS / "text.txt", *outputs)
    results[f"{megabytes} MB"] = {"sentences": copies * len(SENTENCES), **cost}
keep("memory", results)
