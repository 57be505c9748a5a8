"""Figures from Kumar and Ahuja (2026), on their own model. Always shown labelled as theirs."""

CITATION = "Kumar and Ahuja (2026)"
ACCURACY = 0.9561
K = 5
KS = (*range(1, 11), 15, 20, 25, 30)
TABLED = ("mae", "emd", "top1", "rank_corr")
# Not stated in the paper, but implied by the MAE of its random concepts in Table 3.
MEAN_LOGIT = -3.2
RANDOM_MAE = 3.17

# Table 4a: Caltech-101, ResNet-50, K = 5.
TABLE_4A = {
    method: dict(zip(TABLED, values, strict=True))
    for method, values in {
        "cdisco": (3.40, 0.932, 0.2, 0.002),
        "ice": (3.33, 0.628, 98.9, 0.093),
        "craft": (3.19, 0.878, 90.6, 0.068),
        "cshap": (3.28, 0.882, 6.3, 0.005),
        "mcd": (2.60, 0.426, 99.4, 0.145),
        "humcd": (1.97, 0.384, 99.7, 0.149),
        "sae": (1.04, 0.195, 99.2, 0.366),
    }.items()
}
TABLE_4A["cdisco-released"] = TABLE_4A["cdisco"]
# In the network of C-SHAP-Eval.
HIDDEN_UNITS = 500
# The same methods on the paper's other Caltech-101 models, by one metric each.
TABLE_5 = {
    "mcd": ("emd", {"VGG11": 0.738, "InceptionV3": 0.327}),
    "craft": ("top1", {"VGG11": 51.0, "InceptionV3": 8.41}),
}
