"""A rival made of public parts: `python -m benchmarks.rival LOG`.

DuckDB reads a combined log and cuts sessions, and effspm mines each batch exactly. It detects no
format, judges bots by agent alone, keeps no history and writes nothing.
"""

import sys

import duckdb
import effspm

QUERY = r"""
with fields as (
    select hash(column0, column9) as who, split_part(string_split(column5, ' ')[2], '?', 1) as page,
        strptime(column3, '[%d/%b/%Y:%H:%M:%S') as moment
    from read_csv($log, sep = ' ', header = false, escape = '\', all_varchar = true,
        ignore_errors = true, strict_mode = false)
    where column5 ^@ 'GET ' and column6 in ('200', '304')
        and not regexp_matches(column9, '[Bb]ot|pider|python|curl')
), views as (
    select who, hash(page) as page, moment,
        coalesce(moment - lag(moment) over visitor > interval 30 minute, true)::int as is_first
    from fields where not regexp_matches(page, '\.(css|js|png|jpg|gif|ico|svg|webp)$')
    window visitor as (partition by who order by moment)
)
select list(page order by moment)
from (select *, sum(is_first) over (partition by who order by moment) as nth from views)
group by who, nth having count(*) between 2 and 100 order by max(moment)
"""


def exact_patterns(sequences: list, support: float, seconds: int = 5) -> list:
    """effspm takes a negative number as the start of a step."""
    numbers: dict = {}
    coded = [[-numbers.setdefault(page, len(numbers) + 1) for page in one] for one in sequences]
    return effspm.PrefixProjection(coded, minsup=support, time_limit=seconds)["patterns"]


if __name__ == "__main__":
    sessions = [
        list(dict.fromkeys(row[0]))
        for row in duckdb.execute(QUERY, {"log": sys.argv[1]}).fetchall()
    ]
    batches = (sessions[first : first + 1500] for first in range(0, len(sessions) - 1499, 1500))
    print(len(sessions), sum(len(exact_patterns(batch, 0.02)) for batch in batches))
