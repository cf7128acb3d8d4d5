"""The suite `quick` with one worker and with two."""

import tempfile

from timing import LOREGYM, command, keep

results = {}
for workers in (1, 2):
    with tempfile.TemporaryDirectory() as folder:
        results[f"{workers} at a time"] = command(
            LOREGYM, "benchmark", "quick", "--out", folder, "--workers", workers
        )
one, two = (own["seconds"] for own in results.values())
keep("workers", results | {"times": round(one / two, 2)})
