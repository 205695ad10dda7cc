"""Find the themes and labels whose share rose, fell or differs by more than chance.

Each test is Fisher's, two-sided, and Bonferroni's correction is for all tests of a run together. So where the dates
and the columns have nothing to do with the texts, at most `ALPHA` of runs report anything.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.stats import hypergeom

from .splits import Split

ALPHA = 0.05


class Subject(NamedTuple):
    """A theme or, without one, a whole label."""

    label: str
    theme: str | None
    rows: np.ndarray


class _Shares(NamedTuple):
    """[subjects] twice: how many texts each has, and of how many."""

    some: np.ndarray
    of: np.ndarray


def _significant(before: _Shares, after: _Shares, tests: int) -> Iterator[tuple[int, bool, dict[str, Any]]]:
    """Each subject whose shares differ, whether the second is higher, and the figures."""
    table = np.stack(np.broadcast_arrays(after.some, before.of + after.of, before.some + after.some, after.of))
    # No p-value is below the probability of the table itself, which is much quicker to find.
    for subject in np.flatnonzero(hypergeom.logpmf(*table) <= np.log(ALPHA / tests)).tolist():
        count, *margins = table[:, subject]
        lower, higher = hypergeom.cdf(count, *margins), hypergeom.sf(count - 1, *margins)
        if (p_value := float(2 * min(lower, higher) * tests)) <= ALPHA:
            sides = {"before": before, "after": after}.items()
            figures = {name: {"count": int(x.some[subject]), "of": int(x.of[subject])} for name, x in sides}
            yield subject, bool(higher < lower), figures | {"p_value": p_value}


def _over_time(
    subjects: Sequence[Subject], periods: Split, inside: np.ndarray, tests: int
) -> Iterator[tuple[int, dict[str, Any]]]:
    """Among the texts `inside`, each period against the earlier ones, back to the subject's last change."""
    counts = np.array([periods.counts(subject.rows[inside[subject.rows]]) for subject in subjects])
    totals = periods.counts(inside)
    used = np.flatnonzero(totals)
    before, since = _Shares(*np.zeros((2, len(subjects)), dtype=int)), np.repeat(used[:1], len(subjects))
    for period in used:
        after = _Shares(counts[:, period], np.full(len(subjects), totals[period]))
        for subject, rose, figures in _significant(before, after, tests):
            if rose or not (periods.unfinished and period == len(totals) - 1):
                yield subject, {"period": periods.names[period], "since": periods.names[since[subject]], **figures}
                before.some[subject], before.of[subject], since[subject] = 0, 0, period
        before = _Shares(before.some + after.some, before.of + after.of)


def _between(subjects: Sequence[Subject], split: Split, tests: int) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each value against all others. Of two values only the higher is reported, as the lower says the same."""
    counts = np.array([split.counts(subject.rows) for subject in subjects])
    for part, name in enumerate(split.names):
        own = _Shares(counts[:, part], np.full(len(subjects), split.totals[part]))
        others = _Shares(counts.sum(1) - own.some, split.totals.sum() - own.of)
        for subject, higher, figures in _significant(others, own, tests):
            if higher or len(split.names) > 2:
                yield subject, {"by": split.column, "group": name, **figures}


def _count_tests(subjects: int, periods: Split | None, splits: Sequence[Split]) -> int:
    between = sum(len(split.names) if len(split.names) > 2 else 1 for split in splits)
    scopes = 1 + sum(len(split.names) for split in splits)
    return subjects * (between + (scopes * (len(periods.names) - 1) if periods else 0))


def find_changes(subjects: Sequence[Subject], periods: Split | None, splits: Sequence[Split]) -> list[dict[str, Any]]:
    """The latest period's come first, and the differences between values last. Each `p_value` is corrected."""
    splits = [split for split in splits if len(split.names) > 1]
    if not (tests := _count_tests(len(subjects), periods, splits)):
        return []
    found = [change for split in splits for change in _between(subjects, split, tests)]
    if periods:
        overall = list(_over_time(subjects, periods, periods.part >= 0, tests))
        known = {(subject, change["period"]) for subject, change in overall}
        found += overall
        for split in splits:
            for part, name in enumerate(split.names):
                within = _over_time(subjects, periods, split.part == part, tests)
                scope = {"by": split.column, "group": name}
                found += [(subject, own | scope) for subject, own in within if (subject, own["period"]) not in known]
    unset = dict.fromkeys(("by", "group", "period", "since"))
    changes = [{"label": subjects[at].label, "theme": subjects[at].theme, **unset, **own} for at, own in found]
    return sorted(changes, key=lambda change: (change["period"] or "", -change["p_value"]), reverse=True)
