"""A copy of a run to share: all that scoring and extracting need, and no optimiser's state."""

import shutil
from pathlib import Path

from loregym.errors import LoregymError
from loregym.outputs import check_folder
from loregym.runs import folder as files
from loregym.runs.folder import RunFolder
from loregym.storage import FilePath, atomic

# A calibration is written once the weights are final. So in this order the two fit each other, even
# if the run is still training.
_EXPORTED = (
    files.CALIBRATION,
    files.REPORT,
    files.BEST,
    files.FROZEN,
    files.NETWORK,
    files.TRAINED_TEXT,
    files.HISTORY,
    files.CURVE,
)


def export_run(run: FilePath, out: FilePath) -> int:
    """Copy a run to a new or empty folder, without what only `--resume` needs.

    Returns:
        The size of the copy in bytes.
    """
    source = RunFolder(Path(run))
    target = Path(out)
    source.config()  # Both refuse a run that would be of no use.
    source.best()
    check_folder(target, overwrite=True, names=())
    if target.resolve().is_relative_to(source.path.resolve()):
        raise LoregymError(f"{target} is in the run that it would copy; write somewhere else")
    if any(not file.name.startswith(".") for file in target.glob("*")):
        raise LoregymError(f"{target} is not empty; choose a new or empty folder")

    brat_files = (source.path / files.BRAT_CONFIGURATION).glob("*.conf")
    names = [*_EXPORTED, *(f"{files.BRAT_CONFIGURATION}/{file.name}" for file in brat_files)]
    size = 0
    # The config comes last, so that a copy which was cut short is not taken for a run.
    for name in filter(source.has, [*names, files.CONFIG]):
        with atomic(target / name) as scratch:
            shutil.copyfile(source.path / name, scratch)
        size += (target / name).stat().st_size
    return size
