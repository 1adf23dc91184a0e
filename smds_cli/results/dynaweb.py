from smds_cli.results.common import LineCounts
from smds_cli.results.profiles import ProfileSet


class ProfilesResult(ProfileSet, frozen=True, kw_only=True):
    schema: int = 1
    lines: LineCounts
    start: str | None
    end: str | None
    timezone: str
