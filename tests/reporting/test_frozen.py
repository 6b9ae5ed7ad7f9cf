"""The page on a frozen model."""

import html
import pickle
import re
import shutil

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy import special
from sklearn.multiclass import OutputCodeClassifier
from sklearn.svm import LinearSVC

import posteriori as po
from posteriori.reporting import frozen

ODD = "<i id=x>$a$"


def make_loans(n_rows, seed, shift=0.0):
    """Each class is normal with one spread, so the probabilities of LDA are true."""
    random = np.random.default_rng(seed)
    is_bad = random.random(n_rows) < 0.2
    return pd.DataFrame(
        {
            "debt": random.normal(1.5 * is_bad),
            "age": random.normal(40 + shift, 8, n_rows),
            "region": random.choice(["north", "south", ODD], n_rows),
            "risk": np.where(is_bad, "bad", "good"),
        }
    )


@pytest.fixture(scope="module")
def model():
    return po.LDA(costs={("bad", "good"): 5}).fit(
        make_loans(8000, 0).drop(columns="region"), "risk"
    )


@pytest.fixture
def read(tmp_path, monkeypatch):
    """The words of a result's page. Drawing would take most of the time."""
    monkeypatch.setattr(frozen, "pictures", lambda *_, **__: [])

    def words(result):
        result.report(tmp_path / "page.html")
        page = (tmp_path / "page.html").read_text("utf-8").partition("<body>")[2]
        return " ".join(html.unescape(re.sub("<[^>]*>", " ", page)).split())

    return words


def test_a_sound_model_raises_no_alarm(model, read):
    result = po.evaluate(model, make_loans(8000, 1), "risk", by="region")
    text, (low, high) = read(result), result.intervals["gini"]
    assert low < 2 * special.ndtr(1.5 / 2**0.5) - 1 < high
    for claim in (
        f"Its Gini is {result.gini:.3f} (95% confidence interval {low:.3f} to {high:.3f})",
        "It is well calibrated",
        "Approving an event costs 5, and refusing another row costs 1.",
        "In no segment is the Gini clearly below",
        "No segment's rate of events clearly differs",
        "No column has clearly moved",
    ):
        assert claim in text


def test_the_page_finds_what_went_wrong_in_rows_that_are_read_once(model, read):
    loans = make_loans(6000, 1, shift=8)
    is_south = loans.region == "south"
    loans.loc[is_south, "risk"] = np.resize(["bad", "good"], is_south.sum())
    result = po.evaluate(model, iter([loans[:3000], loans[3000:]]), "risk", by="region")
    text = read(result)
    assert "It understates the probability of 'bad'" in text
    assert "is clearly below that of all rows in 'south'." in text
    assert "clearly higher than expected in 'south'." in text
    assert "moved since training: 'age'." in text
    assert f"age {po.drift(model, loans).psi[0]:.3f} higher" in text
    assert "keeps no sample of the rows" in read(pickle.loads(pickle.dumps(result)))


def test_every_month_has_its_line(model, read):
    months = pd.date_range("2020-01", periods=40, freq="MS")
    text = read(po.evaluate(model, make_loans(400, 1), "risk", by=months.repeat(10)))
    assert all(f"{month:%Y-%m} 10 " in text for month in months)


def test_the_page_says_what_it_cannot_judge(model, read, tmp_path):
    loans = make_loans(300, 1)
    X, y = loans[["debt", "age"]], loans.risk
    model.save(tmp_path / "lean", predict_only=True)
    assert "saved for prediction only" in read(po.evaluate(po.load(tmp_path / "lean"), X, y))
    assert "All the rows are of one class" in read(
        po.evaluate(model, X[y == "good"], y[y == "good"])
    )
    text = read(po.evaluate(LinearSVC().fit(X, y), X, y, by=loans.region))
    assert all(words in text for words in ("no probabilities", "Drift is not known", "By cut-off"))
    assert "It gives no scores" in read(
        po.evaluate(OutputCodeClassifier(LinearSVC()).fit(X, y), X, y)
    )
    text = read(po.cross_validate(po.LDA(), X, loans.region, groups=np.arange(300) // 3))
    assert all(words in text for words in ("New fits", "than guessing", "Each class against"))
    assert not re.search(r"\bnan\b", text)


def test_plots_count_a_weight_as_repeats(model):

    loans, copies = make_loans(300, 1), np.arange(300) % 4
    results = (
        po.evaluate(model, loans, "risk", copies, "region"),
        po.evaluate(model, loans.loc[loans.index.repeat(copies)], "risk", by="region"),
    )
    names = "roc", "precision_recall", "cost_curve", "reliability", "ks", "bands", "cutoffs"
    for name in *names, "segments":
        found, expected = (
            np.concatenate(
                [line.get_xydata() for line in ax.lines] + [c.get_offsets() for c in ax.collections]
            )
            for ax in (getattr(po.plot, name)(result, Figure().subplots()) for result in results)
        )
        np.testing.assert_allclose(found, expected, 1e-9, 1e-12, err_msg=name)


@pytest.mark.engine
@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_in_a_browser_and_on_paper(model, tmp_path):
    sync_playwright = pytest.importorskip("playwright.sync_api").sync_playwright
    po.evaluate(model, make_loans(500, 1), "risk", by="region").report(tmp_path / "page.html")
    flags = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
    with sync_playwright() as driver:
        page = driver.chromium.launch(
            executable_path=shutil.which("chromium"), args=flags
        ).new_page()
        page.goto((tmp_path / "page.html").as_uri())
        assert page.locator("#x, i, script, img:not([src^=data])").count() == 0
        assert ODD in page.inner_text("body")
        assert page.evaluate("[...document.images].filter(image => image.naturalWidth).length") == 9
        page.set_viewport_size({"width": 360, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        page.emulate_media(media="print")
        page.set_viewport_size({"width": 688, "height": 1000})  # A4 within its margins
        assert page.evaluate("document.documentElement.scrollWidth") <= 688
