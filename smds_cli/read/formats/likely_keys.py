"""Finds the key or column that probably holds a field for which no usual name was found."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache

from smds_cli.pages.masking import masked, without_addresses
from smds_cli.read.formats.presets import NO_SUCH_FIELD, presets
from smds_cli.read.scan.value_kinds import BLANK, KINDS, REQUEST, kind_of_text

NAMES_SHOWN = 30
_OWN_CODE = re.compile(r"^(?!.*(?:status|http|resp|res|ret|result|reply)).+code$", re.IGNORECASE)


def likely_keys(
    samples: Mapping[str, Iterable[str]], found: Mapping[str, str], chosen: Mapping[str, str]
) -> dict[str, str]:
    """For each field that `found` lacks, the unread name that is likely to hold it, if any is.

    `samples` has some values for each name, and `chosen` is the user's `fields`.
    """
    kinds = {}
    for name, values in samples.items():
        counts = Counter(kind for kind in map(kind_of_text, values) if kind != BLANK)
        kinds[name] = max(counts, key=counts.__getitem__, default=BLANK)
    return likely_by_kind(kinds, found, chosen)


def likely_by_kind(
    kinds: Mapping[str, int], found: Mapping[str, str], chosen: Mapping[str, str]
) -> dict[str, str]:
    settled = {*found, *(field for field, name in chosen.items() if name == NO_SUCH_FIELD)}
    if "method" in settled or kinds.get(found.get("request", "")) == REQUEST:
        settled |= {"method", "request"}
    if "key" in settled:
        settled.add("visitor")
    likely: dict[str, str] = {}
    for name, kind in kinds.items():
        if name not in found.values() and (field := field_like(name, kind)) not in ("", *settled):
            likely.setdefault(field, name)
    # An event may have a business's own code. Only a request has a status under any name.
    is_request = {"method", "request", "agent"} & {*found, *likely}
    if not is_request and _OWN_CODE.search(likely.get("status", "")):
        del likely["status"]
    return likely


@lru_cache(4096)
def field_like(name: str, kind: int) -> str:
    """The field that a name with a value of this kind is likely to hold, or nothing."""
    words = "_".join(re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name[-200:])).lower()
    for sign in presets().likely:
        ruled_out = sign.not_name and re.search(sign.not_name, words)
        if KINDS[kind] in sign.kinds and re.search(sign.name, words) and not ruled_out:
            return sign.field
    return ""


def fields_advice(names: Sequence[str], missing: Sequence[str], likely: Mapping[str, str]) -> str:
    """Says which fields are missing, and what to write in a config."""
    causes, entries = [], dict.fromkeys(missing, "...")
    if missing:
        among = f" among {', '.join(map(_public, names[:NAMES_SHOWN]))}"
        causes.append(f"found no {' or '.join(missing)}{among}")
    for field, name in zip(likely, map(_public, likely.values()), strict=True):
        causes.append(f"`{name}` looks like the {field}, but is not a name that smds knows")
        entries[field] = name if re.fullmatch(r"\w[\w.-]*", name) else repr(name)
    line = ", ".join(f"{field}: {name}" for field, name in entries.items())
    advice = f"{'; '.join(causes)}. Say so in a config: `reading: {{fields: {{{line}}}}}`."
    if optional := [field for field in entries if field not in ("visitor", "time", "page")]:
        advice += f" If there is no such field, write `{optional[0]}: {NO_SUCH_FIELD}`."
    return advice


def _public(name: str) -> str:
    """An application may use its users' data as keys."""
    return without_addresses(masked(name))
