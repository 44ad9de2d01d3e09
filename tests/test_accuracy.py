"""The match's error on figures that training never saw: bipeds and animals of unlike builds, in unlike poses."""

from functools import cache, partial

import meshkin
import numpy as np
import pytest
from dolls import MIRROR, animal, biped, blocks
from scipy.spatial import cKDTree
from unseen_pairs import doll_pair, grown_pair

ADULT = biped(trunk=0.42, girth=0.15, head=0.11, arm=0.68, leg=0.85, limb=0.05)
CHIBI = biped(trunk=0.2, girth=0.15, head=0.27, arm=0.38, leg=0.36, limb=0.05)
BRUTE = biped(trunk=0.45, girth=0.3, head=0.13, arm=1.05, leg=0.6, limb=0.095)
HORSE = animal(girth=0.25, neck=0.65, head=0.13, muzzle=0.3, leg=0.9, limb=0.05, tail=0.45)
DOG = animal(girth=0.2, neck=0.38, head=0.17, muzzle=0.28, leg=0.55, limb=0.055, tail=0.45)
PIG = animal(girth=0.38, neck=0.36, head=0.25, muzzle=0.3, leg=0.5, limb=0.075, tail=0.15)
GIRAFFE = animal(girth=0.28, neck=1.6, head=0.14, muzzle=0.3, leg=1.5, limb=0.06, tail=0.35)

WAVING = {"left upper arm": (0, -30, 0), "left forearm": (0, -50, 0), "right upper arm": (0, -50, 0)}
STRIDING = {"left thigh": (-40, 0, 0), "left shin": (35, 0, 0), "right thigh": (20, 0, 0), "right shin": (25, 0, 0)}
STRIDING |= {"left upper arm": (0, 45, 20), "right upper arm": (0, -45, 20), "right forearm": (0, 0, 50)}
TROTTING = {"left foreleg": (-40, 0, 0), "left fore shank": (50, 0, 0), "right foreleg": (15, 0, 0)}
TROTTING |= {"left hind leg": (25, 0, 0), "right hind leg": (-25, 0, 0), "neck": (0, 0, 25), "tail": (0, 0, 30)}
GRAZING = {"neck": (70, 0, 0), "head": (-25, 0, 0), "right foreleg": (-20, 0, 0), "tail": (-50, 0, 0)}

# How to make each pair, and the error that was measured on it.
PAIRS = {
    "adult to waving chibi": (partial(doll_pair, ADULT, CHIBI, WAVING), 1.34),
    "adult to striding brute": (partial(doll_pair, ADULT, BRUTE, STRIDING), 1.56),
    "chibi to striding adult of blocks": (partial(doll_pair, CHIBI, ADULT, STRIDING, blocks), 2.06),
    "horse to trotting dog": (partial(doll_pair, HORSE, DOG, TROTTING), 1.66),
    "dog to trotting giraffe": (partial(doll_pair, DOG, GIRAFFE, TROTTING), 3.18),
    "pig to grazing horse": (partial(doll_pair, PIG, HORSE, GRAZING), 2.55),
    "dog to trotting pig of blocks": (partial(doll_pair, DOG, PIG, TROTTING, blocks), 3.38),
    "grown bipeds 1": (partial(grown_pair, "biped", 1), 1.79),
    "grown bipeds 2": (partial(grown_pair, "biped", 2), 1.37),
    "grown animals 1": (partial(grown_pair, "animal", 1), 2.01),
    "grown animals 2": (partial(grown_pair, "animal", 2), 2.21),
}
QUICK = {"adult to waving chibi", "horse to trotting dog"}
MARGIN = 1.25

each_pair = pytest.mark.parametrize(
    "name", [pytest.param(name, marks=() if name in QUICK else pytest.mark.slow) for name in PAIRS]
)


@cache
def pair_and_limit(name):
    make, measured = PAIRS[name]
    return make(), MARGIN * measured


@each_pair
def test_the_match_is_accurate_with_no_landmarks_however_the_target_stands(name):
    pair, limit = pair_and_limit(name)
    pair = pair.with_target_moved()
    found = meshkin.match(pair.source, pair.target, device="cpu")
    assert pair.error(found.carry(pair.source_labels)) < limit
    assert not found.doubtful and not found.mirrored


@each_pair
def test_the_limit_refuses_swapped_sides_and_nearest_points(name):
    """The nearest points are taken with both figures upright, at one size and in one place."""
    pair, limit = pair_and_limit(name)
    source, target = ((mesh.vertices - np.mean(mesh.vertices, axis=0)) / mesh.size() for mesh in pair[:2])
    nearest = cKDTree(source).query(target)[1]
    assert pair.error(pair.source_labels[nearest]) > limit
    assert pair.error(pair.target_labels * MIRROR) > limit
