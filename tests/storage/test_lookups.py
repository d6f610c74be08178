"""A lookup that has followed changes is the same as a new one."""

from hypothesis import given, settings
from hypothesis import strategies as st

from storage.lookups import Lookup

EMPTY = Lookup(str.split, iter)
ITEMS = st.dictionaries(st.integers(0, 8), st.text("ab ", max_size=6))


def state(lookup):
    return lookup.described, lookup.holders, lookup.starting_with("")


@settings(max_examples=40, deadline=None)
@given(st.lists(ITEMS, min_size=1, max_size=4))
def test_it_follows_changes_and_leaves_the_earlier_ones_as_they_were(states):
    made = [EMPTY]
    for items in states:
        made.append(made[-1].of(items))
    for lookup, items in zip(made, [{}, *states], strict=True):
        words = sorted({word for text in items.values() for word in text.split()})
        holders = {word: {key for key, text in items.items() if word in text.split()} for word in words}
        assert state(lookup) == ({key: text.split() for key, text in items.items()}, holders, words)
        assert lookup.starting_with("ab") == [word for word in words if word.startswith("ab")]


def test_only_what_has_changed_is_described_again():
    seen = []
    first = Lookup(lambda text: seen.append(text) or text.split(), iter).of({1: "a", 2: "b", 3: "c"})
    first.of({1: "a", 2: "d", 4: "e"}).of({4: "e"})
    assert seen == ["a", "b", "c", "d", "e"]
