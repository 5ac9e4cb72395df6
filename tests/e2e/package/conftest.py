import pytest

pytest.register_assert_rewrite("installing")
from installing import make  # noqa: E402


@pytest.fixture(scope="session")
def prefix(scratch):
    folder = scratch / "my prefix"
    make("install", f"PREFIX={folder}")
    return folder
