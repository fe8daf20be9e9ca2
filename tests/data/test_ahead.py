"""Making items in advance, on a thread."""

import itertools
import threading

import pytest

from actiontk.data.ahead import ahead


@pytest.mark.parametrize("length", [0, 1, 3, 4, 100])
def test_items_keep_their_order(length):
    items = [None, *range(length)][:length]
    assert list(ahead(items, 3)) == items


def test_an_error_comes_after_the_items_before_it():
    found = []
    with pytest.raises(ZeroDivisionError):
        for item in ahead(6 // number for number in (3, 2, 0, 1)):
            found.append(item)
    assert found == [2, 3]


def test_it_works_ahead_only_so_far_and_closes_its_source_when_left():
    made, full, closed = [], threading.Event(), threading.Event()

    def endless():
        try:
            for number in itertools.count():
                made.append(number)
                if number == 3:
                    full.set()
                yield number
        finally:
            closed.set()

    items = ahead(endless(), 3)
    assert next(items) == 0
    assert full.wait(30)
    items.close()
    assert closed.wait(30)
    assert made == [0, 1, 2, 3]
