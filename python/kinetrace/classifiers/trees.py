"""Decision trees as flat arrays, which can be saved without pickle and walked without sklearn."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from kinetrace.errors import ModelError
from kinetrace.storage import Arrays, checked_array

LEAF = -1
# Far beyond any trained forest. A walk takes a step of Python for each tree and each level.
MAX_TREES = MAX_DEPTH = 4096

Indices = NDArray[np.integer[Any]]


@dataclass(frozen=True, eq=False)
class Trees:
    """The nodes of several trees, one tree after another. A child comes after its parent."""

    roots: NDArray[np.int32]
    """(trees,)"""
    feature: NDArray[np.int32]
    """(nodes,): the feature that a node tests, or `LEAF`."""
    threshold: NDArray[np.float64]
    """(nodes,)"""
    children: NDArray[np.int32]
    """(nodes, 2): where a value goes if it is at most the threshold, and if it is above."""
    shares: NDArray[np.float32]
    """(nodes, classes): each class's share of a leaf's training clips. Zero in other nodes."""

    @classmethod
    def from_sklearn(cls, estimators: Sequence[Any], columns: Indices) -> Self:
        """`columns` gives the feature behind each column that the estimators were fitted on."""
        trees = [estimator.tree_ for estimator in estimators]
        sizes = [tree.node_count for tree in trees]
        roots = np.cumsum([0, *sizes[:-1]])
        children = np.concatenate([np.c_[t.children_left, t.children_right] for t in trees])
        leaf = children[:, 0] < 0
        children += np.repeat(roots, sizes)[:, np.newaxis]
        children[leaf] = LEAF
        tested = np.concatenate([tree.feature for tree in trees]).clip(0)
        shares = np.concatenate([tree.value[:, 0].astype(np.float32) for tree in trees])
        shares[~leaf] = 0
        return cls(
            roots=roots.astype(np.int32),
            feature=np.where(leaf, LEAF, columns[tested]).astype(np.int32),
            threshold=np.concatenate([tree.threshold for tree in trees]),
            children=children.astype(np.int32),
            shares=shares,
        )

    @classmethod
    def from_arrays(cls, arrays: Arrays, *, features: int, classes: int) -> Self:
        feature = checked_array(arrays, "feature", np.int32, None)
        nodes = len(feature)
        trees = cls(
            roots=checked_array(arrays, "roots", np.int32, None),
            feature=feature,
            threshold=checked_array(arrays, "threshold", np.float64, nodes),
            children=checked_array(arrays, "children", np.int32, nodes, 2),
            shares=checked_array(arrays, "shares", np.float32, nodes, classes),
        )
        inner = np.flatnonzero(feature != LEAF)
        children = trees.children[inner]
        # Every node is a root or a child, once, which also bounds the work of a walk.
        reached = np.sort(np.concatenate([trees.roots, children.ravel()]))
        if not (
            np.array_equal(reached, np.arange(nodes))
            and (children > inner[:, np.newaxis]).all()
            and ((feature >= LEAF) & (feature < features)).all()
            and (trees.shares >= 0).all()
            and np.allclose(trees.shares[feature == LEAF].sum(axis=1), 1, atol=1e-3)
        ):
            raise ModelError("the model is damaged: its trees are not well formed")
        if len(trees.roots) > MAX_TREES or trees._is_too_deep():
            raise ModelError(f"the model has over {MAX_TREES} trees, or one over {MAX_DEPTH} deep")
        return trees

    def _is_too_deep(self) -> bool:
        level = self.roots
        for _ in range(MAX_DEPTH + 1):
            level = self.children[level[self.feature[level] != LEAF]].ravel()
            if not level.size:
                return False
        return True

    def descend(
        self, starts: Indices, values: Callable[[Indices, Indices], NDArray[np.float32]]
    ) -> Indices:
        """The leaf that each of many walkers reaches from its node in `starts`.

        `values(walkers, features)` gives the value that each walker shows for its feature.
        """
        nodes = starts.copy()
        walkers = np.arange(len(nodes))
        while (walkers := walkers[self.feature[nodes[walkers]] != LEAF]).size:
            at = nodes[walkers]
            above = values(walkers, self.feature[at]) > self.threshold[at]
            nodes[walkers] = self.children[at, above.astype(np.intp)]
        return nodes

    def mean_shares(self, features: NDArray[np.float32]) -> NDArray[np.float64]:
        """(clips, classes): the mean over the trees of the shares in each clip's leaves."""
        count = len(self.roots)
        leaves = self.descend(
            np.tile(self.roots, len(features)),
            lambda walkers, tested: features[walkers // count, tested],
        ).reshape(len(features), count)
        total = np.zeros((len(features), self.shares.shape[1]))
        for tree_leaves in leaves.T:
            total += self.shares[tree_leaves]
        return np.asarray(total / total.sum(axis=1, keepdims=True))
