"""The decoding fields of requests, which are generated from the settings."""

import httpx
import pytest

from tests.helpers.decoding import example_of
from zhaiyao.config.settings import DecodingSettings
from zhaiyao.inference.extractive import Lead

# Tuning acts during training, and the server forms its own batches.
NOT_OVER_HTTP = ["tune", "batch_size"]


class RecordingLead(Lead):
    """Records the changes to its decoding settings that it is asked for, and ignores them."""

    changes = None

    def resolve_decoding(self, n_best, changes):
        self.changes = changes
        return super().resolve_decoding(n_best, {})


@pytest.fixture(scope="module")
def lead():
    return RecordingLead()


@pytest.fixture(scope="module")
def client(serving, lead):
    with serving(lead) as address, httpx.Client(base_url=address, trust_env=False) as client:
        yield client


@pytest.mark.parametrize("name", sorted(DecodingSettings.model_fields.keys() - NOT_OVER_HTTP))
def test_each_decoding_setting_is_a_field_of_both_routes(client, lead, name):
    option = {name: example_of(name)}
    assert client.post("/v1/predict", json={"texts": ["甲。"]} | option).status_code == 200
    assert lead.changes == option

    lead.changes = None
    query = {"name": "a.csv"} | option
    assert client.post("/v1/tables/predict", params=query, content=b"text\nGo.").status_code == 200
    assert lead.changes == option


@pytest.mark.parametrize("name", NOT_OVER_HTTP)
def test_the_other_settings_are_refused(client, name):
    response = client.post("/v1/predict", json={"texts": ["甲。"], name: 1})
    assert (response.status_code, name in response.text) == (422, True)
