"""What C still points to outlives whatever points to it."""

import gc
import weakref

import pytest

from perdure.native.bindings import Bindings
from perdure.native.libraries import VM


@pytest.fixture
def c():
    """Not the shared one, since a test replaces its functions."""
    return Bindings(VM, VM.built())


def test_a_structure_keeps_what_it_points_to(c):
    regions = c.structs("region", [{"first": 1, "last": 2}])
    config, watched = c.struct("pager_config", regions=regions), weakref.ref(regions)
    del regions
    assert watched() is not None
    assert config.regions[0].last == 2
    del config
    assert watched() is None


def test_a_handle_is_destroyed_before_what_it_needs_even_in_a_cycle(c):
    destroyed = []

    def watch(kind):
        destroy = getattr(c, f"perdure_{kind}_destroy")
        setattr(c, f"perdure_{kind}_destroy", lambda h: (destroyed.append(kind), destroy(h)))

    watch("table_pool")
    watch("table")
    cycle = [c.create("table_pool")]
    cycle += [c.create("table", cycle[0], c.PERDURE_TABLE_4K), cycle]
    del cycle
    gc.collect()
    assert destroyed == ["table", "table_pool"]


def test_a_refusal_to_create_is_no_null_handle(c):
    with pytest.raises(ValueError, match="refused to create a user"):
        c.create("user", 0)
