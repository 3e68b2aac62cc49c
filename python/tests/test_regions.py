"""`timed_regions`."""

import time

import pytest
from sycl_clock import timed_regions


def test_a_lap_holds_the_work_of_its_block(library):
    spin = library.spin()
    with timed_regions(library.queue) as regions, library.current():
        spin(5_000_000)
        assert regions.laps == []
    (lap,) = regions.laps
    assert lap.fault is None
    assert lap.host_ms >= 5
    assert lap.device_ms >= 5


def test_each_queue_gets_a_lap():
    dpnp, dpctl = pytest.importorskip("dpnp"), pytest.importorskip("dpctl")
    queues = [dpctl.SyclQueue(), dpctl.SyclQueue(property="in_order")]
    with timed_regions(queues) as regions:
        for queue in queues:
            dpnp.ones(1000, dtype="f4", sycl_queue=queue)
        time.sleep(0.02)
    assert [lap.fault for lap in regions.laps] == [None, None]
    assert all(lap.host_ms >= 20 and lap.device_ms > 0 for lap in regions.laps)


def test_an_exception_leaves_the_queue_ready_for_the_next_block(library):
    with pytest.raises(KeyError), timed_regions(library.queue) as regions:
        raise KeyError
    assert regions.laps == []
    with timed_regions(library.queue) as regions, library.current():
        library.work()
    assert regions.laps[0].device_ms > 0
