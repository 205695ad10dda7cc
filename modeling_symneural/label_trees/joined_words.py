"""Rebuild a label tree where several of the model's words are one written word, such as "6", ":" and "45".

One piece stands for each written word, and the others are taken out of the tree. A node that is left with one child
becomes one node with that child. So the tree stays binary, and a span grows to whole words.
"""

from bisect import bisect_left
from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

Range = Sequence[int]  # the first, and the one past the last


class Stop(NamedTuple):
    """A span: its node, its label, and the node's probability of that label."""

    node: int
    label: int
    score: float


class JoinedTree(NamedTuple):
    """A tree over written words, in pre-order, and where its nodes and spans come from."""

    tokens: list[Range]
    merged: list[list[int]]  # the old nodes that each node stands for, from the top down
    stops: list[Stop]


def _standing_pieces(
    word: Sequence[int], covers: Sequence[Range], stops: Sequence[Stop], weights: Sequence[float]
) -> list[int]:
    """[words]: the piece that stands for each, and thereby decides which span the word lies in.

    A piece in a span goes first. Where two spans meet in a word, the wider one gets it, unless the other would vanish
    and is the widest of its label.
    """
    claims = [(False, 0)] * len(word)  # whether the piece's span needs the word, and the span's width
    seen = set()
    for node, label, _ in sorted(stops, key=lambda stop: covers[stop.node][0] - covers[stop.node][1]):
        first, stop = covers[node]
        claims[first:stop] = [(label not in seen and word[first] == word[stop - 1], stop - first)] * (stop - first)
        seen.add(label)
    by_word = groupby(range(len(word)), key=word.__getitem__)
    return [max(pieces, key=lambda piece: (claims[piece], weights[piece], piece)) for _, pieces in by_word]


def _covered(firsts: Sequence[int], ranges: Sequence[Range]) -> list[tuple[int, int]]:
    """For each range, the range of the ascending `firsts` that lie in it."""
    return [(bisect_left(firsts, first), bisect_left(firsts, stop)) for first, stop in ranges]


def join_words(
    tokens: Sequence[Range], pieces: Sequence[int], word: Sequence[int], stops: Sequence[Stop], weights: Sequence[float]
) -> JoinedTree:
    """Every label keeps a span. Two spans share a word only where one of the labels has no other word.

    Args:
        tokens: Each node's tokens, in pre-order.
        pieces: The nodes that are the model's words.
        word: [pieces], the written word that each is part of, counted from 0.
        weights: [pieces]. Of pieces that are equal otherwise, the one with the most weight stands for its word.
    """
    covers = _covered([tokens[piece][0] for piece in pieces], tokens)  # in pieces
    ranges = _covered(_standing_pieces(word, covers, stops, weights), covers)  # in written words
    kept = [node for node, (first, stop) in enumerate(ranges) if first < stop]
    merged = {place: list(nodes) for place, nodes in groupby(kept, key=ranges.__getitem__)}
    new_node = {place: index for index, place in enumerate(merged)}

    found = [stop._replace(node=new_node[ranges[stop.node]]) for stop in stops if ranges[stop.node] in new_node]
    for stop in sorted(stops, key=lambda stop: -stop.score):
        if all(stop.label != other.label for other in found):
            shared = word[covers[stop.node][0]]
            found.append(stop._replace(node=new_node[shared, shared + 1]))

    edges: list[Range] = [
        (tokens[pieces[first]][0], tokens[pieces[stop - 1]][1]) for first, stop in _covered(word, list(merged))
    ]
    return JoinedTree(edges, list(merged.values()), sorted(found))
