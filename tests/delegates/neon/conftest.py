import pytest

from armlet.delegates.neon import bands


@pytest.fixture
def tiny_cache(monkeypatch):
    """So that small images, which are quick to test, go in bands too."""
    monkeypatch.setattr(bands, "WORTH_BANDING_BYTES", 1)
    monkeypatch.setattr(bands, "BAND_BYTES", 1500)
