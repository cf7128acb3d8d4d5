"""The suite `quick` with one worker and with two."""

import shutil

from timing import LOREGYM, RUNS, command, keep

results = {}
for workers in (1, 2):
    folder = RUNS / f"quick-{workers}"
    shutil.rmtree(folder, ignore_errors=True)
    cost = command(LOREGYM, "benchmark", "quick", "--out", folder, "--workers", workers)
    results[f"{workers} at a time"] = cost
one, two = (cost["seconds"] for cost in results.values())
keep("workers", results | {"times": round(one / two, 2)})
