import pytest


@pytest.fixture(autouse=True)
def shared_panel_width(one_panel_width):
    """No test here compiles a step that the rest of the suite does not need."""
