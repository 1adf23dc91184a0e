"""The result of `smds types`."""

import msgspec

from smds_cli.results.common import Result


class PageType(msgspec.Struct):
    name: str
    pages: int
    views: int
    examples: dict[str, int]  # its most viewed pages


class TypesResult(Result, kw_only=True):
    types: list[PageType]  # all that were learnt and viewed, the most viewed first
    other_pages: int  # that are their own type, or a group
    groups: list[str]  # the setting that names the same types
