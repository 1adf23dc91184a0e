"""Names for profiles, made of the pages that set each apart."""

from collections import Counter

USUAL_PAGES = 2
MIN_WEIGHT = 0.5  # of the profile's heaviest page


def name_profiles(profiles: list[dict[str, float]], sizes: list[int]) -> list[str]:
    """A different name for each profile, given its pages' weights and its number of sessions."""
    visits: Counter[str] = Counter()
    for pages, size in zip(profiles, sizes, strict=True):
        visits.update({page: weight * size for page, weight in pages.items()})
    names: dict[int, str] = {}
    for index in sorted(range(len(profiles)), key=lambda index: -sizes[index]):
        options = _options(profiles[index], sizes[index], visits)
        options.append(f"{options[0]} ({len(names) + 1})")
        names[index] = next(option for option in options if option not in names.values())
    return [names[index] for index in range(len(profiles))]


def _options(pages: dict[str, float], size: int, visits: Counter[str]) -> list[str]:
    """Ever longer names. A page is telling if most of these sessions visit it, and few others."""
    if not pages:
        return ["(no common page)"]
    floor = MIN_WEIGHT * max(pages.values())
    telling = {page: weight**3 * size / visits[page] for page, weight in pages.items()}
    ranked = sorted(pages, key=lambda page: (pages[page] < floor, -telling[page]))
    usual = min(USUAL_PAGES, sum(weight >= floor for weight in pages.values()))
    return [" + ".join(ranked[:count]) for count in range(usual, len(ranked) + 1)]
