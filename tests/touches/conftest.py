import os

import pytest

from shellguard.capture.touches.library import SHIPPED
from tests.deep.conftest import compile_c, documents  # noqa: F401


@pytest.fixture(autouse=True)
def _needs_the_library():
    if not os.path.exists(SHIPPED):
        pytest.skip("the preload library is not built")
