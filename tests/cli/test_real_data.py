import subprocess
import sys

import pandas as pd

from die1va_dask import DIE1VAClassifier, extract_features, open_results, save_model

WYTHAM = "--label", "species", "--ignore", "stem_count,stemlocx_m,stemlocy_m,QSM_iteration"


def test_the_published_method_on_the_wytham_table(die1va, shared):
    options = "--id", "Tree_ID", "--ratios", "--method", "die1va-published", "-o", "run"
    out = die1va("evaluate", shared / "data/tables/wytham.csv", *WYTHAM, *options).out
    cube = open_results("run")
    assert 0.79 <= cube["accuracy"].item() <= 0.83
    assert 0.52 <= cube["balanced_accuracy"].item() <= 0.63
    assert "Left out: 120 trees and 1 species" in out and "Position alone" in out


def test_ten_models_of_each_tree_score_like_one(die1va, shared):
    command = "evaluate", shared / "data/tables/wytham-ten-models.csv.gz", *WYTHAM, "-o", "run"
    assert "Tree_ID" in die1va(*command, status=2).err
    die1va(*command, "--id", "Tree_ID", "--folds", 2)
    assert 0.76 < open_results("run")["accuracy"].item() < 0.9


def test_a_model_carries_to_a_new_process_and_flags_another_pipeline(shared, tmp_path):
    old, new = shared / "data/wytham21", shared / "data/wytham14"
    store = extract_features(old / "qsms", old / "labels.csv")
    model = DIE1VAClassifier().fit(store.isel(sample=store["species"] != "Quercus robur"))
    save_model(model, tmp_path / "model")
    args = (
        tmp_path / "model",
        new / "qsms",
        "--labels",
        new / "labels.csv",
        "-o",
        tmp_path / "p.csv",
    )
    out = subprocess.check_output(
        [sys.executable, "-m", "die1va_dask", "predict", *args], text=True
    )
    named, features = pd.read_csv(tmp_path / "p.csv"), extract_features(new / "qsms")
    assert (named["most_probable"] == model.predict(features)).all()
    assert (named["probability"] == model.predict_proba(features).max(axis=1).round(6)).all()
    assert named["outside_training"].str.contains("resolution").all()
    assert "Quercus robur (never seen)" in out
