"""What a run remembers of its training text, so that none of it is scored as held out."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from loregym.corpora.annotations import Window, digest, documents
from loregym.corpora.overlap import Fingerprint, copied_windows


@dataclass(frozen=True)
class TrainedText:
    """The fingerprint of a run's training documents."""

    fingerprint: Fingerprint
    # The digests of the corpus's own dev and test documents. A published split may repeat training
    # text there, and such documents stay in the score, so that it compares with published ones.
    held_out: NDArray[np.uint64]
    annotated: NDArray[np.uint64]  # a digest of each training window with its annotations

    @classmethod
    def of(cls, train: Sequence[Window], *held_out: Sequence[Window]) -> Self:
        """Take the fingerprint of a corpus's training split, beside its held-out splits."""
        return cls(Fingerprint.of(train), Fingerprint.of(*held_out).digests, _annotated(train))

    def followed_by(self, later: Self) -> Self:
        """Return the text of a run that started from this one's weights, and trained on `later`."""
        # A document that both runs trained on must count once, or it would seem a stock phrase.
        pairs = zip(self.fingerprint.digests, self.fingerprint.split(), strict=True)
        known = set(later.fingerprint.digests.tolist())
        dropped = {key: words for key, words in pairs if int(key) not in known}
        all_words = [*later.fingerprint.split(), *dropped.values()]
        fingerprint = Fingerprint(
            words=np.concatenate(all_words),
            lengths=np.array([len(words) for words in all_words], np.int64),
            digests=np.array([*later.fingerprint.digests, *dropped], np.uint64),
        )
        return replace(later, fingerprint=fingerprint)

    def are_new(self, windows: Sequence[Window]) -> list[bool]:
        """Tell for each window whether the run never saw it with these annotations."""
        return np.isin(_annotated(windows), self.annotated, invert=True).tolist()

    def seen(self, windows: Sequence[Window]) -> list[Window]:
        """The windows whose text the run was trained on."""
        excused = np.isin(Fingerprint.of(windows).digests, self.held_out)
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
        return vars(self.fingerprint) | {"held_out": self.held_out, "annotated": self.annotated}

    @classmethod
    def from_arrays(cls, arrays: dict[str, NDArray]) -> Self:
        fingerprint = Fingerprint(arrays["words"], arrays["lengths"], arrays["digests"])
        return cls(fingerprint, arrays["held_out"], arrays.get("annotated", _annotated(())))


def _annotated(windows: Sequence[Window]) -> NDArray[np.uint64]:
    return np.array([int(digest([window])[:16], 16) for window in windows], np.uint64)
