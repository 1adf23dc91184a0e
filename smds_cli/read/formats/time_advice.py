"""Says what to do about a time that could not be read."""

import re

from smds_cli.read.scan.zones import ZONE_NAMES

_HALF_OF_DAY = re.compile(r"\d ?[AP]M\b", re.IGNORECASE)
_ZONE = re.compile(r"\d:\d\d(?:[.,]\d+)?(?: [AP]M)? ([A-Z]{2,4}T)\b")
_LOOKS_LIKE_TIME = re.compile(
    r"(?!.*\d\.\d+\.\d+\.)(?=.*\d:\d)(?:[\d :./,+\[\]TZ-]|\b[A-Z][A-Za-z]{1,2}\b){1,40}"
)


def unclear_zone(text: str) -> str | None:
    """A zone's name, after a time of day, that does not mean one offset."""
    zone = _ZONE.search(text)
    return zone[1] if zone and zone[1] not in ZONE_NAMES else None


def zone_advice(zone: str, setting: str) -> str:
    return (
        f"the zone `{zone}` is ambiguous or unknown. Give --timezone, and {setting} "
        "with `%Z` in the zone's place."
    )


def time_advice(key: str, text: str) -> str:
    if zone := unclear_zone(text):
        return zone_advice(zone, "a `time_format`")
    example = "%m/%d/%Y %I:%M:%S %p" if _HALF_OF_DAY.search(text) else "%d/%m/%Y %H:%M:%S"
    shown = f", such as `{text}`," if _LOOKS_LIKE_TIME.fullmatch(text) else ""
    return (
        f"the time in `{key}`{shown} cannot be read. Spell all of it in a config, as in "
        f"`time_format: '{example}'`, or name another key under `fields`."
    )
