"""Decides which key of a JSON line holds each field, from the keys and their values' kinds."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from smds_cli.read.formats.likely_keys import likely_by_kind
from smds_cli.read.formats.presets import (
    NO_SUCH_FIELD,
    NamedPreset,
    fields_among,
    not_found,
    plain,
    presets,
    usual_names,
)
from smds_cli.read.scan.layout import missing_fields
from smds_cli.read.scan.value_kinds import ADDRESS, BLANK, REQUEST, STATUS, ZERO

Kinds = Mapping[str, int]
"""The kind of the value under each dotted key."""

ALWAYS_LOGGED = ("visitor", "time", "page", "request", "method", "status")
"""A line may leave out any other field."""


class Finding(NamedTuple):
    keys: dict[str, str]  # by field; a line may lack those that its format leaves out when empty
    missing: list[str]
    likely: dict[str, str]

    @property
    def faults(self) -> int:
        return len({*self.missing, *self.likely})


def find_keys(kinds: Kinds, names: str, preset: NamedPreset, chosen: Mapping[str, str]) -> Finding:
    """`names` says under which format schema.py has the preset's names."""
    kinds = {
        key: kind
        for key, kind in kinds.items()
        if key not in preset.ignored or key in chosen.values()
    }
    found = _best(kinds, {key: key for key in kinds}, names, chosen)
    for envelope in presets().keys.envelopes:
        if missing_fields(found):
            inside = {
                key.removeprefix(f"{envelope}."): key
                for key in kinds
                if key.startswith(f"{envelope}.") and key not in found.values()
            }
            found = _best(kinds, inside, names, dict.fromkeys(chosen, NO_SUCH_FIELD)) | found
    if "page" in chosen and kinds.get(found.get("request", "")) == REQUEST:
        del found["request"]
    _mend_visitor(found, kinds, chosen)
    left_out = fields_among(preset.optional, names, {})
    found = {field: key for field, key in left_out.items() if field not in chosen} | found
    likely = likely_by_kind(kinds, found, chosen)
    lacking = not_found(chosen, found)
    missing = [*missing_fields(found), *(field for field in lacking if field in ALWAYS_LOGGED)]
    # An application logs a request's method and path with each message, but its status only once.
    from_application = any(key in kinds for key in preset.levels) and "method" in found
    if from_application and not {"status"} & {*found, *chosen, *likely}:
        missing.append("status")
    return Finding(found, list(dict.fromkeys(missing)), likely)


def _best(
    kinds: Kinds, keys: Mapping[str, str], names: str, chosen: Mapping[str, str]
) -> dict[str, str]:
    """`keys` gives the key for each name. A name whose value does not suit its field comes last."""
    habits, usual = presets().keys, usual_names(names)

    def among(some: Iterable[str]) -> dict[str, str]:
        return {field: keys[name] for field, name in fields_among(some, names, chosen).items()}

    has_method = not {"method", "request"}.isdisjoint(among(keys))
    wanted = set(map(plain, chosen.values()))
    good, spare = [], []
    for name, key in keys.items():
        word = plain(name)
        is_odd = word in usual["status"] and kinds[key] not in (STATUS, ZERO, BLANK)
        is_odd |= word in usual["visitor"] and kinds[key] == BLANK
        if word in wanted:
            good.append(name)
        elif name in habits.only_with_method:
            good += [name] * (has_method and not is_odd)
        elif is_odd or (has_method and name in habits.last_with_method):
            spare.append(name)
        else:
            good.append(name)
    return among([*good, *spare]) | among(good)


def _mend_visitor(found: dict[str, str], kinds: Kinds, chosen: Mapping[str, str]) -> None:
    if "visitor" in chosen:
        return
    # Beside a method, `user` is the name from a login prompt, which most requests lack.
    if found.get("visitor") == "user" and found.keys() & {"method", "request"}:
        if kinds.get(found.get("host", "")) == ADDRESS:  # Apache's word for the client
            found["visitor"] = found.pop("host")
        elif kinds["user"] == BLANK:
            del found["visitor"]
    if "visitor" not in found and "forwarded" in found:
        found["visitor"] = found.pop("forwarded")
