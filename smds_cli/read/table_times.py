"""Rewrites a table's times for the scanner, which by itself reads ISO 8601 and epoch times."""

import re
from itertools import product
from typing import Any

from smds_cli.exceptions import InputError
from smds_cli.read.table_rows import OVERFULL, UNFINISHED, WHOLE

_CLOCKS = ("%H:%M:%S", "%H:%M", "%H:%M:%S.%f", "%I:%M:%S %p", "%I:%M %p", "%I:%M:%S.%f %p")
# Only one of these readings may fit a table.
_DAYS = (
    ("%d.%m.%y", "%d.%m.%Y"),
    ("%d/%m/%y", "%d/%m/%Y", "%d-%m-%Y"),
    ("%m/%d/%y", "%m/%d/%Y", "%m-%d-%Y"),
    (
        *("%d %b %Y", "%d %B %Y", "%d-%b-%y", "%d-%b-%Y"),
        *("%b %d, %Y", "%B %d, %Y", "%b %d %Y", "%B %d %Y"),
    ),
)
# Python and DuckDB both run these patterns.
_ZONE = r"(?: ?(?:Z|[+-]\d[\d:]*)| [A-Z]{3,5}(?:[+-]\d[\d:]*)?)?"
_DAY = r"\d\d?[./ -]+\w+[./ -]+\d+|[A-Za-z]+ +\d\d?,? +\d+"
_WRITTEN = (
    rf"^(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]*,? )?({_DAY})(?:,| at| @)?[ T]+"
    rf"(\d\d?:\d\d?(?::\d\d?)?)(?:[.,](\d{{1,6}})\d*)? *([AaPp][Mm])?({_ZONE})$"
)
_COMPACT = (
    r"^((?:19|20)\d\d)(0[1-9]|1[0-2])([0-3]\d)[T _-]?([01]\d|2[0-3]):?([0-5]\d)"
    rf"(?::?([0-5]\d)(?:[.,](\d+)|(\d{{3}}))?|\.0)?((?: ?[AP]M)?{_ZONE})$"
)
_SERIAL_DAY = r"(?:3[3-9]|[45]\d|6[0-4])\d{3}"  # as spreadsheets count them, from 1990 to 2077
_SERIAL = rf"^{_SERIAL_DAY}(?:[.,]\d+)?$"
_SERIAL_START = "'1899-12-30'"
_NATIVE = r"^\d{4}[-/.]\d.*:|^\d{9}|^\[?\d+/[A-Za-z]{3}/\d{4}"
_READABLE = "|".join([_NATIVE, _WRITTEN, _COMPACT, _SERIAL])
_DAY_ALONE = rf"^(?:\d{{4}}[-/.]\d\d?[-/.]\d\d?|(?:19|20)\d{{6}}|{_DAY}|{_SERIAL_DAY})$"
_PART_OF_DAY = r"^0(?:[.,]\d+)?$"
_CLOCK_ALONE = rf"^\d\d?:\d\d|^\d{{4}}(?:\d\d)?$|{_PART_OF_DAY}"
_ODD_NOON = "(?i)(?:[\xa0\u202f]([ap])[.]?| ?([ap])[.]) ?m[.]?"  # p.m., or after a narrow space
# As epoch times these lie after 2032 or before 1990.
_UNLIKELY_EPOCH = r"[2-9]\d{9}|[0-5]\d{11}"
_DIGITS_ONLY = ["%Y%m%d%H", "%y%m%d%H%M", "%y%m%d%H%M%S", "%d%m%Y%H%M", "%m%d%Y%H%M"]

_SAY_HOW = "Say how to read it in a config, such as `time_format: '%d/%m/%Y %H:%M:%S'`."
_NAME_BOTH = "If two columns hold it, name both in a config: `fields: {time: Date + Time}`."


class Times:
    """The time cells of the view `rows`. Their first ones decide, so that a table may grow."""

    def __init__(self, database: Any, name: str, cell: str, other_half: str | None) -> None:
        self._database, self._name = database, name
        self.cell = cell
        """The SQL for the time as the table spells it, with its day."""
        first = self._first(r"\d")
        if other_half and re.search(_CLOCK_ALONE, first):
            self._join(other_half, cell)
        elif other_half and re.search(_DAY_ALONE, first):
            self._join(cell, other_half)

    def examples(self) -> tuple[str, ...]:
        """The times to try a `time_format` on. AM or PM may show only in later rows."""
        firsts = (self._first(pattern, [WHOLE]) for pattern in (r"\d", r"(?i)\d\W?[ap]\.?m\b"))
        return tuple(filter(None, firsts))

    def readable(self) -> str:
        """The SQL for a time that the scanner can read. Stores know rows by its text."""
        if re.search(_ODD_NOON, self._first(r"\d")):
            self.cell = f"regexp_replace({self.cell}, '{_ODD_NOON}', ' \\1\\2m')"
        cell, first = self.cell, self._first(_READABLE)
        if not first:
            self._refuse(_why_unreadable(self._first(r"\d")))
        elif re.search(_SERIAL, first):
            if not self._first(r"^\d{5}[.,]\d*[1-9]"):
                self._refuse(f"the times are whole numbers, with no time of day. {_NAME_BOTH}")
            return _serial(cell)
        elif re.search(_COMPACT, first):
            # A compact time that is cut short must not pass for an epoch time.
            return _compact(cell, f"regexp_replace({cell}, '^\\d+$', '?')")
        elif not re.search(_NATIVE, first):
            return self._written(first)
        elif re.fullmatch(_UNLIKELY_EPOCH, first):
            self._check_epoch(first)
        return _compact(cell, cell)

    def _join(self, day: str, clock: str) -> None:
        midnight = r"[ T]0?0:00(:00(\.0+)?)?$"  # spreadsheets give days one
        self.cell = f"regexp_replace({day}, '{midnight}', '') || ' ' || {clock}"
        first_day, _, first_clock = self._first(r"\d").partition(" ")
        if re.fullmatch(_SERIAL_DAY, first_day):
            if re.search(_PART_OF_DAY, first_clock):
                self.cell = f"regexp_replace({self.cell}, ' 0', '')"
            else:
                iso = f"(date {_SERIAL_START} + try_cast({day} as usmallint))::varchar"
                self.cell = f"coalesce({iso}, {day}) || ' ' || {clock}"

    def _first(self, pattern: str, states: list[str] | None = None) -> str:
        found = self._database.execute(
            f"select t from (select {self.cell} as t, state from rows) "
            f"where state in {states or [WHOLE, OVERFULL, UNFINISHED]} "
            f"and regexp_matches(t, '{pattern}') limit 1"
        ).fetchone()
        return found[0] if found else ""

    def _refuse(self, cause: str) -> None:
        """A row that is still being written is no reason."""
        if self._first(r"\d", [WHOLE]):
            raise InputError(f"{self._name}: {cause}")

    def _check_epoch(self, first: str) -> None:
        for spelling in _DIGITS_ONLY:
            moment = f"try_strptime({self.cell}, '{spelling}')"
            fits = f"{self.cell} = strftime({moment}, '{spelling}') and year({moment}) < 2100"
            query = f"select 2 * count_if({fits} and year({moment}) >= 1990) > count(*) from rows"
            if self._database.execute(query).fetchone()[0]:
                self._refuse(
                    f"the time `{first}` could be a date or count from 1970. Say which in a "
                    f"config, such as `time_format: '{spelling}'` or `time_format: '%s'`."
                )

    def _written(self, first: str) -> str:
        """For days such as 13/03/2025 and Mar 13, 2025."""
        groups = ["day", "clock", "fraction", "noon", "zone"]
        parts = f"regexp_extract({self.cell}, '{_WRITTEN}', {groups})"
        moment = "rtrim(p.day || ' ' || p.clock || rtrim('.' || p.fraction, '.') || ' ' || p.noon)"
        spellings = [[" ".join(pair) for pair in product(days, _CLOCKS)] for days in _DAYS]
        # Trying a spelling is slow, so one time stands for all of its day and shape.
        self._database.execute(
            f"create table shapes as select min({moment}) as t, count(*) as size "
            f"from (select {parts} as p from rows) "
            "group by p.day, regexp_replace(p.clock, '\\d+', '', 'g'), p.fraction = '', p.noon"
        )
        fits = [self._rows_that_fit(some) for some in spellings]
        if not max(fits):
            self._refuse(f"the time `{first}` is not a date and time. {_SAY_HOW}")
        elif fits.count(max(fits)) > 1:
            self._refuse(f"the time `{first}` could be day first or month first. {_SAY_HOW}")
        else:
            best = spellings[fits.index(max(fits))]
            used = [spelling for spelling in best if self._rows_that_fit([spelling])]
            rewritten = f"try_strptime({moment}, {used})::varchar || p.zone"
            return f"coalesce(list_transform([{parts}], lambda p: {rewritten})[1], {self.cell})"
        return self.cell

    def _rows_that_fit(self, spellings: list[str]) -> int:
        query = f"select sum(size) from shapes where try_strptime(t, {spellings}) is not null"
        return int(self._database.execute(query).fetchone()[0] or 0)


def _compact(cell: str, otherwise: str) -> str:
    iso = rf"regexp_replace({cell}, '{_COMPACT}', '\1-\2-\3 \4:\5:\6.\7\80\9')"
    return f"if(regexp_matches({cell}, '{_COMPACT}'), replace({iso}, ':.', ':00.'), {otherwise})"


def _serial(cell: str) -> str:
    # Fewer than eight decimals cannot tell milliseconds, and 09:01 must not become 09:00:59.6.
    step = f"if(length({cell}) < 14, 1000, 1)"
    days = f"try_cast(replace({cell}, ',', '.') as double)"
    millis = f"round({days} * 86400000 / {step})::bigint * {step}"
    moment = f"timestamp {_SERIAL_START} + to_milliseconds({millis})"
    return f"if(regexp_matches({cell}, '{_SERIAL}'), ({moment})::varchar, {cell})"


def _why_unreadable(time: str) -> str:
    """Quotes no cell: the column may be the wrong one, and private."""
    if re.search(_DAY_ALONE, time):
        return f"the times have a day, but no time of day. {_NAME_BOTH}"
    if re.match(r"\d\d?:\d\d", time):
        return f"the times have no day. {_NAME_BOTH}"
    if re.fullmatch(r"\d[.,]\d+[Ee]\+?\d+", time):
        return (
            "the times are in scientific notation, which loses their last digits. Export the "
            "column as text or as whole numbers."
        )
    shape = re.sub(r"[^\W\d]", "x", re.sub(r"\d", "9", time[:40]))
    return f"a time of the form `{shape}` is not a date and time. {_SAY_HOW}"
