import pytest

from harkback.models.loading import load_embedder
from harkback.models.spec import DEFAULT_EMBEDDER, JUDGE, ModelSpec
from tests.support.projects import home, project

__all__ = ["home", "project"]


@pytest.fixture(scope="package", autouse=True)
def _models():
    """Fetch them as `connect` would, since a hook never downloads."""
    for name in (DEFAULT_EMBEDDER, JUDGE):
        load_embedder(ModelSpec(name))
