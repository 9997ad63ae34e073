import pytest


@pytest.fixture
def rows(pairs):
    """Few and short pairs, for runs that need not learn."""
    return [(source[:30], target) for source, target in pairs[:90]]
