"""Decides whether two pictures are the same one, from their thumbnails.

One is cropped and toned to fit the other as well as it can. What then differs is set against the
fine structure that they show, since any two photos of one kind of scene agree in the large.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from shardwright.quality.look_alikes import thumbnails
from shardwright.quality.look_alikes.thumbnails import CROPS, POSITIONS, cropping, filtered

_SMOOTH, _COARSE = thumbnails.smoothing(0.8), thumbnails.smoothing(2.5)
_ALIGNING_STEPS = 3
#: A thumbnail's rim also shows what a crop took away.
_INNER = np.s_[:, 2:-2, 2:-2]
_LARGEST_CUT = 0.25

#: The difference that twins may show, as a share of their fine structure. For rich pictures it
#: grows with their detail: sooner for a scene, and later for a thing on a backdrop.
_TOLERANCE = 0.085
_OF_SCENES, _ON_BACKDROP = ((0.25, 0.45), (0.11, 0.16)), ((0.42, 0.55), (_TOLERANCE, 0.13))
#: A picture with less is a gradient or a dot, and would match too many others.
_LEAST_DETAIL = 0.04


def are_alike(wholes: NDArray[Any], parts: NDArray[Any], crops: NDArray[Any]) -> NDArray[np.bool_]:
    """Tell for each pair whether `part` is `whole`, with a crop near the given one of CROPS."""
    details = thumbnails.detail(wholes["thumbnail"])
    alike = (details >= _LEAST_DETAIL) & _colours_agree(wholes["colours"], parts["colours"])
    # Copies that differ only in their metadata need no fitting.
    unsure = alike & (wholes["thumbnail"] != parts["thumbnail"]).any((1, 2))
    if not unsure.any():
        return np.asarray(alike)
    wholes, parts, details = wholes[unsure], parts[unsure], details[unsure]
    whole, part = (filtered(p["thumbnail"].astype(np.float32), _SMOOTH) for p in (wholes, parts))
    tolerances = np.full(len(whole), _TOLERANCE)
    if (rich := thumbnails.is_rich(wholes)).any():
        whole[rich] = _aligned(whole[rich], part[rich], CROPS[crops[unsure][rich]])
        curves = (np.interp(details, *curve) for curve in (_ON_BACKDROP, _OF_SCENES))
        tolerances[rich] = np.where(thumbnails.is_on_backdrop(wholes["thumbnail"]), *curves)[rich]
    differences = _difference(whole, part)
    # Burnt-out highlights and lost sharpness cannot be made up for, so one way round fits better.
    if (near := rich & (differences > tolerances) & (differences < 2 * tolerances)).any():
        differences[near] = _difference(part[near], whole[near])
    alike[unsure] = differences <= tolerances
    return np.asarray(alike)


def _colours_agree(one: NDArray[Any], other: NDArray[Any]) -> NDArray[np.bool_]:
    """Tell a copy from the same thing in another colour. Brightening scales the tints."""
    tints = [(c - c.mean(1, keepdims=True)).reshape(len(c), -1) for c in (one * 1.0, other * 1.0)]
    strengths = [np.sqrt((tint * tint).mean(1)) for tint in tints]
    gain = np.clip((strengths[1] + 1) / (strengths[0] + 1), 0.5, 2)
    gap = np.sqrt(((tints[0] * gain[:, None] - tints[1]) ** 2).mean(1))
    return np.asarray(gap <= 3 + 0.5 * np.maximum(*strengths))


def _aligned(whole: NDArray[Any], part: NDArray[Any], cuts: NDArray[Any]) -> NDArray[Any]:
    """Crop each `whole` to fit its `part`, refining the cuts by Gauss-Newton steps."""
    for _ in range(_ALIGNING_STEPS):
        cropped = _cropped(whole, cuts)
        down, across = np.gradient(cropped, axis=(1, 2))
        # What cutting one more pixel off each edge would do.
        towards = (1 - POSITIONS) / 2, -(1 + POSITIONS) / 2
        effects = [down * each[:, None] for each in towards] + [across * each for each in towards]
        weights = _fit([*effects, *_tones(cropped, 2)], part)[0]
        gain = part[_INNER].std((1, 2)) / np.maximum(cropped[_INNER].std((1, 2)), 0.1)
        pixels = np.clip(weights[:, :4] / np.maximum(gain, 0.1)[:, None], -2, 2).reshape(-1, 2, 2)
        cuts = cuts + pixels * (1 - cuts.sum(2, keepdims=True)) / len(POSITIONS)
        cuts = np.clip(cuts, -0.01, _LARGEST_CUT)
    return _cropped(whole, cuts)


def _cropped(stack: NDArray[Any], cuts: NDArray[Any]) -> NDArray[Any]:
    return np.asarray(cropping(cuts[:, 0]) @ stack @ cropping(cuts[:, 1]).transpose(0, 2, 1))


def _difference(source: NDArray[Any], target: NDArray[Any]) -> NDArray[Any]:
    # Scaling softens a picture, which these two terms make up for.
    softened = [_SMOOTH @ source - source, source @ _SMOOTH.T - source]
    rest = target - _fit([*_tones(source, 3), *softened], target)[1]
    structure, left = (_strength(each - filtered(each, _COARSE)) for each in (target, rest))
    return np.asarray(left / np.maximum(structure, 1e-3))


def _tones(stack: NDArray[Any], degree: int) -> list[NDArray[Any]]:
    """Give the terms of a curve of brightness."""
    centred = stack - stack.mean((1, 2), keepdims=True)
    centred /= np.maximum(centred.std((1, 2), keepdims=True), 0.1)
    terms = [np.ones_like(centred)]
    for _ in range(degree):
        terms.append(terms[-1] * centred)
    return terms


def _fit(terms: list[NDArray[Any]], target: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """Give the weights of the terms that best make each target, and what they make."""
    stacked = np.stack(terms, 1)
    inner = stacked[:, *_INNER].reshape(len(target), len(terms), -1)
    gram = inner @ inner.transpose(0, 2, 1) + np.eye(len(terms)) / 10
    weights = np.linalg.solve(gram, inner @ target[_INNER].reshape(len(target), -1, 1))
    weights = weights[..., 0].astype(np.float32)
    return weights, np.einsum("nt,nthw->nhw", weights, stacked)


def _strength(stack: NDArray[Any]) -> NDArray[Any]:
    return np.asarray(np.sqrt((stack[_INNER] ** 2).mean((1, 2))))
