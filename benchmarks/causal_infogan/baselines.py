"""Abstract states by clustering. Each takes walks, (walks, steps, width), and gives what numbers an observation."""

from collections.abc import Callable

import numpy as np
from scipy.ndimage import uniform_filter1d
from sklearn.cluster import KMeans, SpectralClustering
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from plangan_core.causal_infogan.evidence import count_transitions
from plangan_core.causal_infogan.graph import StateGraph, edge_costs

CLUSTERS = 32  # about as many as the states that Causal InfoGAN comes to use

Encoder = Callable[[np.ndarray], np.ndarray]  # (rows, width) -> (rows,)


def k_means(walks: np.ndarray, seed: int) -> Encoder:
    return KMeans(CLUSTERS, random_state=seed).fit(np.vstack(list(walks))).predict


def standardised_k_means(walks: np.ndarray, seed: int) -> Encoder:
    return make_pipeline(StandardScaler(), KMeans(CLUSTERS, random_state=seed)).fit(np.vstack(list(walks))).predict


def temporal_k_means(walks: np.ndarray, seed: int) -> Encoder:
    """Fitted to the means of five successive observations."""
    return k_means(uniform_filter1d(walks, 5, axis=1), seed)


def spectral(walks: np.ndarray, seed: int) -> Encoder:
    """Of the nearest-neighbour graph on each walk's last observation."""
    points = walks[:, -1]
    labels = SpectralClustering(CLUSTERS, affinity="nearest_neighbors", random_state=seed).fit_predict(points)
    return KNeighborsClassifier(1).fit(points, labels).predict


BASELINES = {
    "k-means": k_means,
    "k-means, standardised": standardised_k_means,
    "temporal k-means": temporal_k_means,
    "spectral": spectral,
}


def counted_graph(walks: np.ndarray, encode: Encoder) -> StateGraph:
    """Transitions are counted and sifted as for Causal InfoGAN, and a cluster is decoded as its most central member."""
    points = np.vstack(list(walks))
    labels = encode(points)
    counts = count_transitions(list(labels.reshape(walks.shape[:2])), CLUSTERS)
    clusters = [points[labels == label] for label in range(CLUSTERS)]
    central = [each[np.linalg.norm(each - np.median(each, 0), axis=1).argmin()] for each in clusters]
    return StateGraph(edge_costs(counts), np.array(central))
