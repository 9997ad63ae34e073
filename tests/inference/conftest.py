import pytest


@pytest.fixture
def texts(new_pairs):
    return [source for source, _ in new_pairs[:6]]
