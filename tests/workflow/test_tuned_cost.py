"""The test reports the metric that a threshold was tuned for, whichever metric chose the model."""

import numpy as np
import pytest

import foldwise as fw


@pytest.mark.slow
@pytest.mark.parametrize("stored", [False, True])
def test_the_test_gives_the_cost(survey, tmp_path, stored):
    study = fw.Study(fw.Dataset(survey, target="seen", features=["depth"]), path=tmp_path)
    evaluation, test = study.evaluate("logistic:C=1"), survey.filter(study._division.seal.sets == 1)
    for missed in (3, 3.001):  # one threshold, and so one opening
        name = f"cost:fp=1,fn={missed}"
        selection = evaluation.select(metric="auc", threshold=name)
        study.save(selection)
        final = fw.open_study(tmp_path).test() if stored else study.test(selection)
        seen = test["seen"].to_numpy()
        wrong = selection.fit().predict(test) != seen
        cost = np.mean(wrong * np.where(seen == final.to_dict()["positive"], missed, 1))
        assert final.metrics[name] == pytest.approx(cost) and cost > 0 and final.opened == 1
