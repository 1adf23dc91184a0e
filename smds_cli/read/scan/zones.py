"""The abbreviations of time zones that mean one offset. AST, BST, CDT, CST and IST do not."""

from smds_cli.jit import helper
from smds_cli.model import Array
from smds_cli.read.scan.machine import short_word

NO_ZONE = 1 << 20
_NAMES_BY_HOURS = {
    -10: "HST",
    -9: "AKST",
    -8: "PST AKDT",
    -7: "MST PDT",
    -6: "MDT",
    -5: "EST",
    -4: "EDT",
    -3.5: "NST",
    -3: "ADT BRT",
    -2.5: "NDT",
    0: "UTC GMT WET",
    1: "CET MET WEST WAT",
    2: "CEST MEST EET SAST CAT",
    3: "EEST MSK EAT IDT",
    5: "PKT",
    7: "WIB",
    8: "AWST HKT SGT WITA",
    9: "JST KST WIT",
    9.5: "ACST",
    10: "AEST",
    10.5: "ACDT",
    11: "AEDT",
    12: "NZST",
    13: "NZDT",
}
_ZONES = [(name, hours) for hours, names in _NAMES_BY_HOURS.items() for name in names.split()]
ZONE_NAMES = {name for name, _ in _ZONES}
_WORDS = tuple(int.from_bytes(name.encode(), "little") for name, _ in _ZONES)
_OFFSETS = tuple(int(3600 * hours) for _, hours in _ZONES)
_UPPER = 0x5F5F5F5F5F


@helper
def zone_offset(data: Array, start: int, stop: int) -> int:
    """In seconds east of Greenwich, or NO_ZONE."""
    word = short_word(data, start, stop - start)
    for zone in range(len(_WORDS)):
        # In lower case, `west` or `cat` is more likely the next field than a zone.
        if (word if _OFFSETS[zone] else word & _UPPER) == _WORDS[zone]:
            return _OFFSETS[zone]
    return NO_ZONE
