"""Names for profiles, made of the pages that set each apart."""

from collections import Counter

USUAL_PAGES = 2
MIN_WEIGHT = 0.5  # of the profile's heaviest page


def name_profiles(profiles: list[dict[str, float]], sizes: list[int]) -> list[str]:
    """A different name for each profile, given its pages' weights and its number of sessions."""
    visits: Counter[str] = Counter()
    for pages, size in zip(profiles, sizes, strict=True):
        visits.update({page: weight * size for page, weight in pages.items()})
    names: list[str] = []
    for pages, size in zip(profiles, sizes, strict=True):
        # High for a page that the profile's sessions mostly visit, and that few others do.
        telling = {
            page: weight**2 * (weight * size / visits[page]) for page, weight in pages.items()
        }
        floor = MIN_WEIGHT * max(pages.values())
        ranked = sorted(pages, key=lambda page: (pages[page] < floor, -telling[page]))
        usual = min(USUAL_PAGES, sum(weight >= floor for weight in pages.values()))
        options = [" + ".join(ranked[:count]) for count in range(usual, len(ranked) + 1)]
        options.append(f"{options[0]} ({len(names) + 1})")
        names.append(next(option for option in options if option not in names))
    return names
