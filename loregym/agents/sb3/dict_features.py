"""A features extractor for Dict observations, which reads each key as its space suggests."""

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3.common.preprocessing import is_image_space, is_image_space_channels_first
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor, NatureCNN
from stable_baselines3.common.vec_env import VecTransposeImage
from torch import Tensor, nn

from loregym.errors import LoregymError

MOST_IDS = 2**16  # Integers that have a wider range are amounts, as in NetHack's `blstats`.
_SMALLEST_IMAGE = 36  # pixels on a side, for NatureCNN's kernels
_IMAGE_FEATURES = 64
_ID_FEATURES = 16
_LONGEST_EMBEDDING = 8
_EMBEDDED_VALUES = 1024  # A larger array gets a shorter embedding, to keep to about this many.
_EMBEDDING_STD = 0.02


class DictFeatures(BaseFeaturesExtractor):
    """Embeds ids, compresses numbers and convolves images, and puts the results side by side.

    SB3's own `CombinedExtractor` would read a glyph's id as a magnitude.
    """

    def __init__(self, observation_space: spaces.Dict) -> None:
        readers = {key: _reader(key, observation_space[key]) for key in sorted(observation_space)}
        super().__init__(observation_space, sum(reader.width for reader in readers.values()))
        self._readers = readers
        for key, reader in readers.items():
            # A module's name cannot hold a dot, or be that of a method, such as "type".
            self.add_module(f"read_{key}".replace(".", "%2E"), reader)

    def forward(self, observations: dict[str, Tensor]) -> Tensor:
        """Return the features of all keys: (batch, features)."""
        return torch.cat([read(observations[key]) for key, read in self._readers.items()], dim=1)


class _Numbers(nn.Module):
    """Takes sign(x) * log2(1 + |x|), which leaves 0 and 1 alone and shrinks large amounts."""

    def __init__(self, space: spaces.Space) -> None:
        super().__init__()
        self.width = spaces.flatdim(space)

    def forward(self, values: Tensor) -> Tensor:
        values = values.reshape(-1, self.width)
        return (1 + values.abs()).log2().copysign(values)


class _Ids(nn.Module):
    """Embeds each id, and projects the whole array, so that an id's place counts too."""

    def __init__(self, key: str, space: spaces.Box) -> None:
        super().__init__()
        self.width = _ID_FEATURES
        self._key = key
        self._lowest, self._highest = _bounds(space)
        places = spaces.flatdim(space)
        length = int(np.clip(_EMBEDDED_VALUES // places, 1, _LONGEST_EMBEDDING))
        # It starts near 0, so that an id that training never met adds next to nothing.
        table = _EMBEDDING_STD * torch.randn(length, self._highest - self._lowest + 1)
        self.table = nn.Parameter(table)
        self.projection = nn.Linear(places * length, self.width)

    def forward(self, values: Tensor) -> Tensor:
        lowest, highest = values.aminmax()
        if lowest < self._lowest or highest > self._highest:
            raise LoregymError(
                f"the observation's {self._key!r} has values from {lowest:g} to {highest:g}, and "
                f"its space has ids from {self._lowest} to {self._highest}; correct the space, or "
                "leave this key out of any VecNormalize's norm_obs_keys"
            )
        ids = (values - self._lowest).long().reshape(len(values), 1, -1)
        # On a CPU, the gradient of `gather` is several times quicker than `nn.Embedding`'s.
        flat_ids = ids.reshape(1, -1).expand(len(self.table), -1)
        embedded = self.table.gather(1, flat_ids)  # (length, batch * places)
        by_state = embedded.reshape(len(self.table), len(values), -1).transpose(0, 1)
        return self.projection(by_state.flatten(1))


class _Image(nn.Module):
    """SB3's `NatureCNN`, with the same weights whether the channels come first or last."""

    def __init__(self, space: spaces.Box) -> None:
        super().__init__()
        self.width = _IMAGE_FEATURES
        self._channels_last = not is_image_space_channels_first(space)
        if self._channels_last:
            space = VecTransposeImage.transpose_space(space)
        self.cnn = NatureCNN(space, self.width)

    def forward(self, images: Tensor) -> Tensor:
        return self.cnn(images.permute(0, 3, 1, 2) if self._channels_last else images)


def _reader(key: str, space: spaces.Space) -> _Numbers | _Ids | _Image:
    """Choose how to read a key. SB3 has made discrete values one-hot, and divided pixels by 255."""
    if not isinstance(space, spaces.Box):
        return _Numbers(space)
    if is_image_space(space):
        shorter_side = sorted(space.shape)[1]
        return _Image(space) if shorter_side >= _SMALLEST_IMAGE else _Numbers(space)
    if np.issubdtype(space.dtype, np.integer):
        lowest, highest = _bounds(space)
        if 1 < highest - lowest < MOST_IDS:
            return _Ids(key, space)
    return _Numbers(space)


def _bounds(space: spaces.Box) -> tuple[int, int]:
    return int(space.low.min()), int(space.high.max())


def check_readable(key: str, space: spaces.Space) -> None:
    """Refuse a key of a Dict whose space SB3 cannot store or encode."""
    if isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
        is_readable = np.ndim(space.start) <= 1 and not np.any(space.start)
    else:
        is_readable = isinstance(space, spaces.Box | spaces.MultiBinary)
    if not is_readable:
        raise LoregymError(
            f"the observation's {key!r} is {space}; a key must be a Box, a MultiBinary, or a "
            "Discrete or flat MultiDiscrete that starts at 0. Change or drop it with a wrapper, "
            "such as Gymnasium's FilterObservation"
        )
