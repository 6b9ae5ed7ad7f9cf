import errno
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numba.core import caching, config
from sklearn.datasets import load_wine

import posteriori as po
from posteriori.kernels import compiler, jit, threads
from posteriori.kernels.compiler import kernel, kernel_of, numpy_up_to, patiently
from posteriori.sources.smallness import kernels_for


def compiled():
    def double(x):
        return 2 * x

    return kernel(double)


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr(config, "CACHE_DIR", str(tmp_path / "shared"))
    monkeypatch.setattr(caching.AppDirs, "user_cache_dir", str(tmp_path / "account"))
    return tmp_path


def is_from_the_cache(loop):
    assert loop(2) == 4
    return bool(loop.compiled.stats.cache_hits)


def test_a_kernel_comes_from_the_cache():
    assert [is_from_the_cache(compiled()) for _ in range(2)] == [False, True]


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


def test_a_cache_that_cannot_be_written_is_read_and_the_account_keeps_the_rest(cache, monkeypatch):
    compiled()(2)
    ensure = caching._CacheLocator.ensure_cache_path

    def refusing(locator):
        if locator.get_cache_path().startswith(config.CACHE_DIR):
            raise OSError(errno.EROFS, "Read-only file system")
        ensure(locator)

    monkeypatch.setattr(caching._CacheLocator, "ensure_cache_path", refusing)
    assert is_from_the_cache(compiled())
    assert not (cache / "account").exists()
    assert compiled()(0.5) == 1
    assert len(list((cache / "account").rglob("*.nbc"))) == 1
    assert any(folder.startswith(str(cache / "account")) for folder in jit.folders_in_use())


def test_compiling_for_all_accounts_does_not_stop_at_what_one_has(cache, monkeypatch):
    (cache / "shared").touch()  # so no folder can be made there
    compiled()(2)
    (cache / "shared").unlink()
    assert is_from_the_cache(compiled())
    monkeypatch.setattr(jit, "_reads_own_cache", True)  # to restore it afterwards
    jit.ignore_own_cache()
    compiled()(2)
    assert len(list((cache / "shared").rglob("*.nbc"))) == 1


def test_the_cache_beside_a_package_survives_a_copy_but_not_an_edit(cache, monkeypatch):
    def loop_in(folder):
        space, path = {"__name__": __name__}, folder / "loops.py"
        exec(compile(path.read_text(), path, "exec"), space)
        return kernel(space["double"])

    monkeypatch.setattr(config, "CACHE_DIR", "")
    monkeypatch.setitem(sys.modules, __name__, sys)  # loading imports the module of a function
    (built := cache / "built").mkdir()
    (built / "loops.py").write_text("def double(x): return 2 * x\n")
    loop_in(built)(2)
    copied = Path(shutil.copytree(built, cache / "copied"))
    os.utime(copied / "loops.py", (0, 0))
    assert is_from_the_cache(loop_in(copied))
    (copied / "loops.py").write_text("def double(x): return 2 * x  # edited\n")
    assert not is_from_the_cache(loop_in(copied))


def test_the_form_of_a_kernel_depends_on_the_work_alone_also_on_other_threads():
    @kernel_of(lambda values: "plain")
    def form(values):
        return "compiled"

    few, many = np.empty(10), np.empty(10**5)
    assert [form(few), form(many), form(few)] == ["plain", "compiled", "plain"]
    with numpy_up_to(10**5):
        assert list(threads.run(form, [many, many], 2)) == ["plain", "plain"]
    with numpy_up_to(0):
        assert form(few) == "compiled"
    assert form(many) == "compiled"


def exact():
    @compiler.exact_kernel(lambda values: "plain")
    def form(values):
        return "compiled"

    return form


def test_an_exact_kernel_is_compiled_once_python_has_taken_long(monkeypatch):
    @compiler.exact_kernel()
    def first(values):
        return values[0]

    monkeypatch.setattr(compiler, "has_numba_started", lambda: False)
    monkeypatch.setattr(compiler._Exact, "plain_seconds", 0)
    assert type(first(np.ones(3))) is np.float64
    monkeypatch.setattr(compiler._Exact, "plain_seconds", 2)
    assert type(first(np.ones(3))) is float


def test_patient_work_uses_machine_code_that_exists_but_makes_none():
    form, few = exact(), np.empty(10)
    with patiently():
        assert list(threads.run(form, [few, few], 2)) == ["plain", "plain"]
    assert form(few) == "compiled"
    with patiently():
        assert form(few) == "compiled"
        assert exact()(few) == "compiled"  # from the disk, as in a later process


def test_patience_ends_once_the_kernel_itself_has_taken_long(monkeypatch):
    form, few = exact(), np.empty(10)
    monkeypatch.setattr(compiler, "_COMPILING_SECONDS", 0)
    with patiently():
        assert [form(few), form(few)] == ["plain", "compiled"]


def test_patience_ends_at_a_large_call():
    form, most = exact(), compiler._PATIENT_WORK
    with patiently():
        assert [form(np.empty(most)), form(np.empty(most + 1))] == ["plain", "compiled"]


def test_warming_up_overrules_what_a_small_table_asks_for():
    rounding = kernel_of(lambda values: "plain")(lambda values: "compiled")
    with numpy_up_to(0), kernels_for(few := np.empty((2, 2))):
        assert [exact()(few), rounding(few)] == ["compiled", "compiled"]


def imported_by(commands, modules, folder):
    """Which of the modules have been imported after each command, all in one new process."""
    program = f"""
import contextlib, sys
from posteriori.cli.app import main
from posteriori.kernels import compiler
compiler._MOST_PLAIN_SECONDS = 1000  # as this machine may be busy
for words in {commands!r}:
    sys.argv[1:] = words.split()
    with contextlib.suppress(SystemExit):
        main()
    print(*sorted({modules!r} & set(sys.modules)), file=sys.stderr)
"""
    result = subprocess.run(
        [sys.executable, "-c", program], cwd=folder, capture_output=True, text=True, check=True
    )
    return result.stderr.splitlines()


@pytest.mark.thorough
def test_commands_on_a_small_table_import_only_what_they_use(tmp_path):
    load_wine(as_frame=True).frame.to_csv(tmp_path / "wine.csv", index=False)
    fit = "fit wine.csv --target target"
    heavy = {"numba", "sklearn", "pandas", "joblib", "matplotlib", "scipy.stats", "scipy.optimize"}
    others = {f"posteriori.{name}" for name in ("meta.auto", "meta.sets", "families.boosted")}
    assert imported_by([f"{fit} --model lda"], heavy | others, tmp_path) == [""]
    commands = [fit, "predict wine.model wine.csv"]
    assert imported_by(commands, heavy, tmp_path) == ["scipy.optimize"] * 2


@pytest.mark.thorough
def test_blanks_in_a_small_table_need_no_numba(tmp_path):
    X, y = load_wine(return_X_y=True, as_frame=True)
    X = X.mask(np.random.default_rng(0).random(X.shape) < 0.1)
    X.assign(target=y).to_csv(tmp_path / "wine.csv", index=False)
    commands = []
    for model in "auto", "flexible", "aode":
        commands += [f"fit wine.csv --target target --model {model}", "predict wine.model wine.csv"]
    assert imported_by(commands, {"numba"}, tmp_path) == [""] * 6


@pytest.mark.thorough
def test_a_boosted_model_predicts_a_small_file_without_numba(tmp_path):
    table = load_wine(as_frame=True).frame
    po.BoostedBayes().fit(table, "target").save(tmp_path / "wine.model")
    table.to_csv(tmp_path / "wine.csv", index=False)
    assert imported_by(["predict wine.model wine.csv"], {"numba"}, tmp_path) == [""]
