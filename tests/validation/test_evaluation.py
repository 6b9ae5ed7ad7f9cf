import numpy as np
import pytest
from sklearn import metrics
from support import assert_close, mixed_table

import posteriori as po


@pytest.mark.parametrize("binary", [False, True])
def test_metrics_agree_with_scikit_learn(binary):
    X, y, _ = mixed_table(po.NaiveBayes, 0, n_rows=400)
    y = np.where(y == "a", "a", "b") if binary else y
    model = po.NaiveBayes(costs={("b", "a"): 3}).fit(X[:200], y[:200])
    X, y = X[200:], y[200:]
    result, predicted, proba = po.evaluate(model, X, y), model.predict(X), model.predict_proba(X)
    assert (result.confusion == metrics.confusion_matrix(y, predicted)).all()
    assert_close(result.proba, proba)
    assert_close(result.accuracy, metrics.accuracy_score(y, predicted))
    assert_close(result.balanced_accuracy, metrics.balanced_accuracy_score(y, predicted))
    assert_close(result.log_loss, metrics.log_loss(y, proba))
    assert_close(
        result.brier, metrics.brier_score_loss(y, proba, pos_label="b" if binary else None)
    )
    assert_close(
        result.auc, metrics.roc_auc_score(y, proba[:, 1] if binary else proba, multi_class="ovr")
    )
    assert_close(result.cost, np.mean((y != predicted) + 2 * ((y == "b") & (predicted == "a"))))


def test_calibration_error_and_a_label_never_seen():
    model = po.NaiveBayes().fit([["u"]] * 4, ["b", "b", "b", "c"])
    with pytest.warns(po.DataWarning, match="'a'.*1 row"):
        result = po.evaluate(model, [["u"]] * 4, ["b", "b", "c", "a"])
    assert result.confusion.tolist() == [[0, 1, 0], [0, 2, 0], [0, 1, 0]]
    assert_close(result.calibration_error, 0.75 - 0.5)
    assert np.isnan(po.evaluate(model, [["u"]], ["b"]).auc)
