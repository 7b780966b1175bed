from tests.core.conftest import guard  # noqa: F401
