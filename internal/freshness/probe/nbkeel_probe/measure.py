"""Measures a frame's columns. The budget counts values, so the same budget gives the same facts on any machine."""

from __future__ import annotations

import bisect
import contextlib
import itertools
import math
from typing import Any, Mapping

from .columns import reader

MAX_COLUMNS = 200  # of one frame
_LEAST_SAMPLE = 1000  # rows
_FOR_QUANTILES = 2000
_GAPS = 6
_GAP_SPANS = 3


class Budget:
    """How much may still be read."""

    def __init__(self, columns: int, numbers: int, others: int, sampled: int = 200_000) -> None:
        """`sampled` is how many values are read of a frame that does not fit."""
        self.columns, self.sampled = columns, sampled
        self.values = {True: numbers, False: others}  # by whether they are numeric

    def stride(self, numeric: bool, columns: int, rows: int) -> int:
        """Pays for reading some columns, and returns the step between the rows to read."""
        left, stride = self.values[numeric], 1
        if columns and columns * rows > left:
            stride = _stride(rows, max(min(left // 2, self.sampled) // columns, _LEAST_SAMPLE))
        self.values[numeric] = max(left - columns * rows // stride, 0)
        return stride


def _stride(rows: int, wanted: int) -> int:
    """It shares no factor with the usual periods of data, such as 2, 7, 12 or 100."""
    return next(n for n in itertools.count(max(rows // wanted, 1)) if math.gcd(n, 210) == 1)


def measure(frame: Any, budget: Budget, with_spread: bool, known: Mapping[str, Any] = {}) -> dict[str, Any]:
    """`known` has the measures of some columns, by label."""
    table = reader(frame)
    labels = table.labels[: min(MAX_COLUMNS, budget.columns) if table.rows else 0]
    budget.columns -= len(labels)
    columns = [table.column(at) for at in range(len(labels))]
    numeric = [table.is_numeric(column) for column in columns]
    strides = {kind: budget.stride(kind, numeric.count(kind), table.rows) for kind in (True, False)}
    measured = []
    for label, column, is_numeric in zip(labels, columns, numeric):
        stride = strides[is_numeric]
        if label in known:
            measured.append({**known[label], "name": label})
            continue
        with contextlib.suppress(Exception):  # a column of an odd type is left out
            facts = {"name": str(label), "read": -(-table.rows // stride), "missing": table.missing(column, stride)}
            if is_numeric and with_spread:
                facts["spread"] = _spread(table, table.numbers(column, stride), stride)
            measured.append(facts)
    return {"rows": table.rows, "columns": measured}


def _spread(table: Any, numbers: Any, stride: int) -> dict[str, Any]:
    finite, infinite = table.finite(numbers)
    facts: dict[str, Any] = {"count": len(finite), "infinite": infinite}
    if not len(finite):
        return facts
    sample = table.in_order(finite[:: _stride(len(finite), _FOR_QUANTILES)])
    last = len(sample) - 1
    low, first, median, third, high = (float(sample[round(last * q)]) for q in (0.1, 0.25, 0.5, 0.75, 0.9))
    least, most = float(finite.min()), float(finite.max())
    facts["quartiles"] = [first, median, third]
    for side, sign, extreme, start, anchor in (("low", -1, least, low, high), ("high", 1, most, high, low)):
        tail = facts[side] = {"extreme": extreme, "anchor": anchor}
        if abs(extreme - start) > _GAP_SPANS * (high - low):
            gaps = _upper_gaps(table, sample * sign, finite if sign > 0 else -finite, start * sign, anchor * sign)
            tail["gaps"] = [{"from": edge * sign, "to": to * sign, "beyond": n} for edge, to, n in gaps]
            if gaps:
                tail["row"], facts["sum"] = table.position(numbers, extreme) * stride, _total(table, finite)
    return facts


def _total(table: Any, numbers: Any) -> float:
    total: float = table.total(numbers)
    return total if math.isfinite(total) else 0


def _upper_gaps(table: Any, sample: Any, numbers: Any, edge: float, anchor: float) -> list[tuple[float, float, int]]:
    """Where the sample has no gap the whole has none, so only the values past that stretch are sorted."""
    outer = table.in_order(table.above(sample, edge))
    if len(outer) and edge > anchor:
        edge = next((start for start, _, _ in _gaps(outer, edge, anchor)), float(outer[-1]))
    return _gaps(table.in_order(table.above(numbers, edge)), edge, anchor)


def _gaps(outer: Any, edge: float, anchor: float) -> list[tuple[float, float, int]]:
    """Walks out through sorted values, to find the empty stretches that are several times the way back to anchor."""
    gaps: list[tuple[float, float, int]] = []
    passed = 0
    while passed < len(outer) and len(gaps) < _GAPS:
        reached = bisect.bisect_right(outer, edge + _GAP_SPANS * (edge - anchor), passed)
        if reached == passed:
            if edge > anchor:
                gaps.append((edge, float(outer[passed]), len(outer) - passed))
            reached = bisect.bisect_right(outer, outer[passed], passed)
        edge, passed = float(outer[reached - 1]), reached
    return gaps
