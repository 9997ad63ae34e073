"""`cache`: inspect or clear the cache of large corpora."""

from zhaiyao.data.cache import describe_cache
from zhaiyao.results import Cache


def cache(*, clear: bool = False) -> Cache:
    """Return the cache's folder, its size and its limit. With `clear`, empty it first."""
    return describe_cache(clear)
