from tests.entrances.ways_in import NATIVE


def pytest_collection_modifyitems(items):
    """Any other entrance uses the Python client in both cases."""

    def is_repeat(item):
        given = item.callspec.params if hasattr(item, "callspec") and item.path.name == "test_alike.py" else {}
        return given.get("any_client") == "python" and given.get("enter") not in NATIVE

    items[:] = [item for item in items if not is_repeat(item)]
