import multiprocessing
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import posteriori as po
from posteriori.kernels import threads

X = np.random.default_rng(0).normal(size=(60_000, 20))
y = (X[:, 0] + X[:, 1] > 0).astype(int)


def blas_threads():
    return [pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"]


@pytest.mark.parametrize(("n_rows", "most"), [(0, 5), (5, 5), (6, 5), (3, 1), (3, 0), (1001, 10)])
def test_chunks_cover_the_rows(n_rows, most):
    chunks = [range(n_rows)[chunk] for chunk in threads.chunks(n_rows, most)]
    assert [i for chunk in chunks for i in chunk] == list(range(n_rows))
    assert max(map(len, chunks)) <= max(most, 1)


def test_n_jobs_threads_run_at_once_with_one_blas_thread_each():
    together = threading.Barrier(3, timeout=30)

    def task(chunk):
        together.wait()
        return chunk.start, set(blas_threads())

    assert list(threads.run(task, threads.chunks(6, 1), 3)) == [(i, {1}) for i in range(6)]


def test_the_default_obeys_threadpoolctl():
    with threadpool_limits(1):
        used = set(threads.run(lambda _: threading.get_ident(), threads.chunks(50, 1), None))
    assert used == {threading.get_ident()}


def test_callers_in_several_threads_leave_blas_as_it_was():
    before, expected = blas_threads(), po.LDA().fit(X, y).coef_
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda _: po.LDA().fit(X, y).coef_, range(8)))
    assert all((coef == expected).all() for coef in found)
    assert blas_threads() == before


def test_a_failure_leaves_blas_as_it_was():
    before = blas_threads()
    with pytest.raises(po.DataError):
        po.LDA().fit(np.r_[X, X[:1] * np.inf], np.r_[y, 0])
    assert blas_threads() == before


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_can_fit():
    expected = po.LDA(n_jobs=2).fit(X, y).score(X, y)

    def child():
        assert po.LDA(n_jobs=2).fit(X, y).score(X, y) == expected

    process = multiprocessing.get_context("fork").Process(target=child, daemon=True)
    process.start()
    process.join(60)
    assert process.exitcode == 0
