"""The papers that the methods paragraph may cite, under the words that cite them."""

from foldwise.models import built_ins

# A built-in model's paper is in its own file.
_REFERENCES = {
    "Bell and McCaffrey 2002": "Bell, R. M. and McCaffrey, D. F. (2002). Bias reduction in standard errors "
    "for linear regression with multi-stage samples. Survey Methodology 28, 169–181.",
    "Caruana et al. 2004": "Caruana, R., Niculescu-Mizil, A., Crew, G. and Ksikes, A. (2004). Ensemble "
    "selection from libraries of models. Proceedings of the 21st International Conference on Machine "
    "Learning.",
    "Chen and Guestrin 2016": "Chen, T. and Guestrin, C. (2016). XGBoost: a scalable tree boosting system. "
    "Proceedings of the 22nd ACM SIGKDD International Conference on Knowledge Discovery and Data Mining, "
    "785–794.",
    "Hijmans 2012": "Hijmans, R. J. (2012). Cross-validation of species distribution models: removing "
    "spatial sorting bias and calibration with a null model. Ecology 93, 679–688.",
    "Linnenbrink et al. 2024": "Linnenbrink, J., Milà, C., Ludwig, M. and Meyer, H. (2024). kNNDM CV: k-fold "
    "nearest-neighbour distance matching cross-validation for map accuracy estimation. Geoscientific Model "
    "Development 17, 5897–5912.",
    "Meyer and Pebesma 2021": "Meyer, H. and Pebesma, E. (2021). Predicting into unknown space? Estimating "
    "the area of applicability of spatial prediction models. Methods in Ecology and Evolution 12, 1620–1633.",
    "Milà et al. 2022": "Milà, C., Mateu, J., Pebesma, E. and Meyer, H. (2022). Nearest neighbour distance "
    "matching leave-one-out cross-validation for map validation. Methods in Ecology and Evolution 13, "
    "1304–1316.",
    "Ojala and Garriga 2010": "Ojala, M. and Garriga, G. C. (2010). Permutation tests for studying "
    "classifier performance. Journal of Machine Learning Research 11, 1833–1863.",
    "Pedregosa et al. 2011": "Pedregosa, F. et al. (2011). Scikit-learn: machine learning in Python. Journal "
    "of Machine Learning Research 12, 2825–2830.",
    "Roberts et al. 2017": "Roberts, D. R. et al. (2017). Cross-validation strategies for data with "
    "temporal, spatial, hierarchical, or phylogenetic structure. Ecography 40, 913–929.",
    "Sigrist 2022": "Sigrist, F. (2022). Gaussian process boosting. Journal of Machine Learning Research 23, "
    "1–46.",
    "Tashman 2000": "Tashman, L. J. (2000). Out-of-sample tests of forecasting accuracy: an analysis and "
    "review. International Journal of Forecasting 16, 437–450.",
    "Tsamardinos et al. 2018": "Tsamardinos, I., Greasidou, E. and Borboudakis, G. (2018). Bootstrapping the "
    "out-of-sample predictions for efficient and accurate cross-validation. Machine Learning 107, 1895–1922.",
    "Varma and Simon 2006": "Varma, S. and Simon, R. (2006). Bias in error estimation when using "
    "cross-validation for model selection. BMC Bioinformatics 7, 91.",
}


def all_references() -> dict[str, str]:
    """Every full reference by its citation, in the order of their authors."""
    papers = [model.words.paper for model in built_ins().values()]
    of_models = {paper.citation: paper.reference for paper in papers if paper}
    return dict(sorted((_REFERENCES | of_models).items()))


def cited_in(paragraph: str) -> list[str]:
    """The full references of the papers that a paragraph cites, in the order of their authors."""
    plain = paragraph.replace(" (", " ")
    return [reference for citation, reference in all_references().items() if f"{citation})" in plain]
