"""Cutting a body that is over its size limit, in a way that shows what is missing."""

import json
from typing import Any

_SMALLEST_PART = 64
_to_json = json.JSONEncoder(ensure_ascii=False).encode


def cut_text(text: str, limit: int) -> str:
    """Keep the start and the end, where errors usually are."""
    size = _bytes(text)
    if size <= limit:
        return text
    keep = len(text) * limit // size // 2
    note = f"\n[playdeck: {len(text) - 2 * keep} characters cut]\n"
    return text[:keep] + note + text[len(text) - keep :]


def cut_result(result: dict[str, Any], limit: int) -> dict[str, Any] | None:
    """Return a result that fits in about `limit` bytes, or None if this one does."""
    if (size := _size(result)) <= limit:
        return None
    cut: dict[str, Any] = _fit(result, size, limit)
    return cut


def _fit(value: Any, size: int, budget: int) -> Any:
    if size <= max(budget, _SMALLEST_PART):
        return value
    if isinstance(value, str):
        # Escapes make text larger in JSON.
        return cut_text(value, budget * _bytes(value) // size)
    if isinstance(value, list):
        return _fit_list(value, budget)
    if isinstance(value, dict):
        return _fit_object(value, budget)
    return value


def _fit_list(items: list[Any], budget: int) -> list[Any]:
    kept: list[Any] = []
    for item in items:
        if budget <= 0:
            return [*kept, f"[playdeck: {len(items) - len(kept)} items cut]"]
        kept.append(_fit(item, size := _size(item), budget))
        budget -= (size if kept[-1] is item else _size(kept[-1])) + 2
    return kept


def _fit_object(fields: dict[str, Any], budget: int) -> dict[str, Any]:
    # Small fields go first and stay whole, so `rc` and `msg` outlive a huge `stdout`.
    kept: dict[str, Any] = {}
    sizes = {key: _size(value) for key, value in fields.items()}
    for key in sorted(fields, key=sizes.__getitem__):
        if budget <= 0:
            break
        kept[key] = _fit(fields[key], sizes[key], budget // (len(fields) - len(kept)))
        budget -= _size(key) + _size(kept[key]) + 4
    in_order = {key: kept[key] for key in fields if key in kept}
    if missing := len(fields) - len(kept):
        in_order["[playdeck]"] = f"{missing} fields cut"
    return in_order


def _bytes(text: str) -> int:
    return len(text) if text.isascii() else len(text.encode(errors="replace"))


def _size(value: Any) -> int:
    return _bytes(_to_json(value))
