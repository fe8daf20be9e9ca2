"""An extractor: from one kind of clip to another. It is never trained, and its results are cached."""

import numpy as np

from actiontk import Extractor, Features, Skeleton


class ExampleExtractor(Extractor):
    """The main person's bones as vectors, whatever that person's place and size."""

    accepts = Skeleton
    produces = Features

    # One with a model also defines `weights`, which finds its files, and `load`.
    def example(self, clip: Skeleton) -> Features:
        """Return a blank result for a blank clip, with which a config is checked."""
        channels = len(clip.layout.bones) * clip.joints.shape[-1]
        return Features(np.zeros((len(clip), channels), np.float32))

    def __call__(self, clip: Skeleton) -> Features:
        """Return time x channels, with the clip's times."""
        starts, ends = np.transpose(clip.layout.bones)
        bones = clip.joints[:, 0, ends] - clip.joints[:, 0, starts]
        size = np.linalg.norm(bones, axis=-1).mean()
        if size > 0:  # In a clip of nobody, every joint is zero.
            bones /= size
        return Features(bones.reshape(len(clip), -1), clip.times)
