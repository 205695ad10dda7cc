"""Find the phrases of one label that are alike in meaning, by average-link clustering of their vectors."""

from collections.abc import Sequence

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform

from modeling_symneural.pipeline.familiarity import unit_length

_LINKED = 0.2  # two clusters are joined if the mean cosine between their phrases is above this
_BELONGS = 0.5  # the least cosine between a phrase and the centre of its cluster
_MOST_LINKED = 3000  # phrases; the time and the memory grow with the square


def fewest_texts(texts: int) -> float:
    """So many of a label's texts make a theme."""
    return max(3, texts / 200)


def _centred(vectors: Sequence[np.ndarray]) -> np.ndarray:
    """Less their mean, which is what makes them the label's. Two zeros join the mean, so a few alike stay alike."""
    points = np.array(vectors, dtype=np.float32)
    points -= points.sum(0) / (len(points) + 2)
    return unit_length(points)


def _centres(points: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """[clusters, width], of those with enough texts."""
    distances = squareform((1 - points @ points.T).clip(min=0), checks=False)
    cluster = fcluster(linkage(distances, "average"), 1 - _LINKED, "distance")
    large = np.flatnonzero(np.bincount(cluster, counts) >= fewest_texts(counts.sum()))
    return unit_length((cluster == large[:, None]).astype(np.float32) @ points)


def find_clusters(vectors: Sequence[np.ndarray], counts: Sequence[int]) -> list[list[tuple[int, float]]]:
    """Each cluster's phrases, as their places and their cosines with its centre. `counts` has each phrase's texts.

    A sample gives the centres. Then every phrase goes to the nearest centre, or to none if that is far.
    """
    if len(vectors) < 2:
        return []
    points, texts = _centred(vectors), np.array(counts)
    size = min(len(points), _MOST_LINKED)
    sample = np.sort(np.random.default_rng(0).choice(len(points), size, replace=False, p=texts / texts.sum()))
    centres = _centres(points[sample], texts[sample] if size == len(points) else np.ones(size))
    if not len(centres):
        return []
    cosines = points @ centres.T
    likeness = cosines.max(1)
    nearest = np.where(likeness >= _BELONGS, cosines.argmax(1), -1)
    clusters = (np.flatnonzero(nearest == centre) for centre in range(len(centres)))
    return [list(zip(own.tolist(), likeness[own].tolist(), strict=True)) for own in clusters if len(own)]
