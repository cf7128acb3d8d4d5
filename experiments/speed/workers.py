"""The suite `quick` with one worker and with two."""

import shutil

from timing import LOREGYM, RUNS, command, keep

results = {}
for workers in (1, 2):
    shutil.rmtree(folder := RUNS / f"quick-{workers}", ignore_errors=True)
    results[f"{workers} at a time"] = command(
        LOREGYM, "benchmark", "quick", "--out", folder, "--workers", workers
    )
one, two = (own["seconds"] for own in results.values())
keep("workers", results | {"times": round(one / two, 2)})
