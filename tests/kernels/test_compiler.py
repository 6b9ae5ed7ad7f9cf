import errno

import pytest
from numba.core import caching, config

from posteriori.kernels.compiler import kernel


def compiled():
    def double(x):
        return 2 * x

    return kernel(double)


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr(config, "CACHE_DIR", str(tmp_path))
    return tmp_path


def test_a_kernel_comes_from_the_cache():
    first, second = compiled(), compiled()
    assert first(2) == second(2) == 4
    assert (len(first.stats.cache_hits), len(second.stats.cache_hits)) == (0, 1)


def test_a_full_disk_stops_nothing_and_leaves_no_index(cache, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(caching.IndexDataCacheFile, "_save_data", full)
    assert compiled()(2) == 4
    assert not list(cache.rglob("*.nbi"))


@pytest.mark.parametrize("pattern", ["*.nbi", "*.nbc"])
def test_a_cache_that_is_cut_short_stops_nothing(cache, pattern):
    compiled()(2)
    (path,) = cache.rglob(pattern)
    path.write_bytes(path.read_bytes()[:5])
    assert compiled()(2) == 4
