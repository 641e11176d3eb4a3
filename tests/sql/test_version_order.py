from hypothesis import given, settings
from hypothesis import strategies as st
from packaging.version import Version
from view_rows import ask, built

NUMBER = st.sampled_from(["0", "1", "2", "9", "10", "01", "20250301120000"])


def maybe(*parts):
    return st.just("") | st.tuples(*parts).map("".join)


def one_of(*spellings):
    return st.sampled_from(spellings)


VERSION = st.tuples(
    one_of("", "", "v", "1!"),
    st.lists(one_of("0", "1", "10"), min_size=1, max_size=3).map(".".join),
    maybe(one_of("", ".", "-"), one_of("a", "alpha", "b", "beta", "c", "RC", "pre", "preview"), NUMBER | st.just("")),
    maybe(one_of(".post", "post", "-", "_r", ".rev"), NUMBER),
    maybe(one_of(".dev", "dev", "-dev"), NUMBER | st.just("")),
    maybe(one_of("+"), one_of("abc", "abc.1", "abc1", "abc.a", "2", "10", "2.x", "ABC-9", "abc_10")),
).map("".join)


def ranks(versions):
    return dict(ask("SELECT version, version_rank FROM _versions()", [built(f"a=={version}") for version in versions]))


@settings(derandomize=True, deadline=None, max_examples=15, database=None)
@given(st.lists(VERSION, min_size=60, max_size=60))
def test_versions_rank_as_packaging_orders_them(versions):
    in_order = sorted(set(map(Version, versions)))

    assert ranks(versions) == {version: in_order.index(Version(version)) + 1 for version in versions}


def test_what_is_no_version_ranks_below_all_that_is():
    junk = ["", "latest", "2004d", "1.0-beta-final", "1..2", "'; --", "９"]

    found = ranks([*junk, "0.dev0", "9" * 60])

    assert max(found[version or None] for version in junk) < found["0.dev0"] < found["9" * 60]
