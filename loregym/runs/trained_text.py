"""What a run remembers of its training text, so that none of it is scored as held out."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from loregym.corpora.annotations import Window, documents
from loregym.corpora.overlap import Fingerprint, copied_windows


@dataclass(frozen=True)
class TrainedText:
    """The fingerprint of a run's training documents."""

    fingerprint: Fingerprint
    # A published split may itself repeat training text in dev or test. Those documents stay in the
    # score, so that it can be compared with published ones. These are their digests.
    published_repeats: NDArray[np.uint64]

    @classmethod
    def of(cls, train: Sequence[Window], *held_out: Sequence[Window]) -> Self:
        fingerprint = Fingerprint.of(train)
        digests = [np.zeros(0, np.uint64)]
        for windows in held_out:
            repeated = {window.doc_id for window in copied_windows(windows, fingerprint)}
            whole = [window for window in windows if window.doc_id in repeated]
            digests.append(Fingerprint.of(whole).digests)
        return cls(fingerprint, np.concatenate(digests))

    def seen(self, windows: Sequence[Window]) -> list[Window]:
        """The windows whose text the run was trained on."""
        excused = np.isin(Fingerprint.of(windows).digests, self.published_repeats)
        excused_ids = {
            document.id
            for document, is_excused in zip(documents(windows), excused, strict=True)
            if is_excused
        }
        copied = copied_windows(windows, self.fingerprint)
        return [window for window in copied if window.doc_id not in excused_ids]

    def caveat(self, windows: Sequence[Window]) -> str | None:
        """Why it is not certain that the windows which are not `seen` are held out."""
        return None

    def arrays(self) -> dict[str, NDArray]:
        return vars(self.fingerprint) | {"published_repeats": self.published_repeats}

    @classmethod
    def from_arrays(cls, arrays: dict[str, NDArray]) -> Self:
        fingerprint = Fingerprint(arrays["words"], arrays["lengths"], arrays["digests"])
        return cls(fingerprint, arrays["published_repeats"])
