import pytest
from sklearn.svm import LinearSVC

import foldwise as fw
from foldwise.report import page, tables


@pytest.fixture(scope="module")
def study(root):
    return fw.Study(fw.Dataset(root / "examples/kelp.csv", target="status"))


@pytest.mark.slow
@pytest.mark.parametrize("metric", [None, "brier"])
def test_the_tuned_metric_is_shown_with_recall_and_specificity(study, metric):
    selection = study.evaluate(["logistic:C=1", "knn:k=3"]).select(metric, threshold="tss")
    result, evidence = study.test(selection, reopen=True).report_values()
    ranking, scores = tables.ranking(result), tables.scores(result, brief=True)
    at = ranking.columns.index("TSS")
    assert ranking.columns[at : at + 3] == ["TSS", "Recall", "Specificity"]
    by_name = {row[0]: row[1:] for row in scores.rows}
    columns = zip(by_name["TSS"], by_name["Recall"], by_name["Specificity"], strict=True)
    for tss, recall, specificity in (*(row[at : at + 3] for row in ranking.rows), *columns):
        assert float(tss) == pytest.approx(float(recall) + float(specificity) - 1, abs=0.01)
    assert f"validation gave TSS {by_name['TSS'][1]}, recall {by_name['Recall'][1]}" in page.render(
        result, evidence
    )


def test_a_cost_is_shown_when_another_metric_chooses(study):
    result = study.evaluate(["logistic:C=1"]).select("brier", threshold="cost:fp=1,fn=5").to_dict()
    assert tables.ranking(result).columns[2] == "Cost per row"


def test_a_rival_that_takes_no_threshold_has_no_rates_beside_the_winners(study):
    models = {"logistic": "logistic:C=1", "svm": fw.Model(LinearSVC(), features=["nitrate"])}
    chosen, rival = tables.ranking(study.evaluate(models).select("auc", threshold="tss").to_dict()).rows
    assert "–" not in chosen and rival[2:5] == ["–"] * 3
