import csv

import numpy as np
import pytest
from scipy import stats
from simulated import file_bytes, flags, tiny_changes

from eeg2img_jax.cli import main
from eeg2img_jax.config import load_config, override
from eeg2img_jax.config.ablation import load_ablation
from eeg2img_jax.evaluate.comparison import Variant, paired_difference, summarise
from eeg2img_jax.report import published
from eeg2img_jax.report.ablation_tables import answer, paper_tables
from eeg2img_jax.runtime.files import read_json

ODD_NAMES = """
from eeg2img_jax.config import load_config
from eeg2img_jax.config.ablation import Ablation

def get_config():
    variants = {"=1+1": {}, "../<script>x</script>\\\\input{a}": {"gan.condition": "true"}}
    return Ablation("Why?", load_config("default", {"data.split": "window"}), variants, seeds=2)
"""


KID = ("images", "kid")


def runs(kids):
    return [{KID: kid} for kid in kids]


def variant(kids, reference=None):
    return Variant(
        {}, kids, summarise(runs(kids)), reference and paired_difference(runs(kids), runs(reference))
    )


def test_paired_intervals_are_those_of_a_paired_t_test():
    ours, reference = [0.3, 0.52, 0.91], [0.2, 0.4, 0.8]
    found = variant(ours, reference)
    assert found.difference[KID].interval == pytest.approx(
        stats.ttest_rel(ours, reference).confidence_interval()
    )
    assert found.summary[KID].mean == pytest.approx(np.mean(ours))


@pytest.mark.parametrize(
    ("kids", "words"),
    [([0.3, 0.52, 0.91], "worse in KID"), ([0.1, 0.31, 0.7], "better in KID"), ([0.3, 0.3, 0.9], "No score")],
)
def test_the_answer_names_only_differences_beyond_the_spread(kids, words):
    reference = [0.2, 0.4, 0.8]
    assert words in answer({"a": variant(reference), "b": variant(kids, reference)})[0]


def test_one_seed_names_the_leader_and_claims_no_more():
    assert answer({"a": variant([2]), "b": variant([1])})[0].startswith(
        "b leads in KID. One seed cannot tell"
    )


def test_the_papers_tables_stand_beside_ours():
    numbers = {("images", "diversity_by_class", name.lower()): 0.25 for name in published.DIVERSITY}
    numbers |= {("images", "diversity"): 0.25, ("generator", "steps"): 9}
    numbers |= {("images", "inception_score"): 3, ("images", "inception_score_all"): 4}
    first, second = paper_tables({"paper": summarise([numbers])}, 32)
    assert first.rows[0] == ["apple", "0.7213", "0.8497", "0.2500"]
    assert first.rows[-1] == ["Mean", "0.6501", "0.7897", "0.2500"]
    assert second.rows[:2] == [["paper", "4.00", "3.00"], ["The paper, published", "5.10", "4.62"]]


def test_methods_differ_in_the_generator_alone():
    ablation, paper = load_ablation("methods"), load_config("paper")
    assert list(ablation.variants) == ["default", "paper", "thoughtviz", "acgan", "acgan_onehot"]
    for changes in ablation.variants.values():
        config = override(ablation.base, changes)
        assert (config.encoder, config.data, config.gan.steps) == (
            paper.encoder,
            paper.data,
            ablation.base.gan.steps,
        )


def test_an_ablation_shares_stages_resumes_and_keeps_names_as_text(tiny_data, tmp_path, capfd):
    (tmp_path / "odd.py").write_text(ODD_NAMES)
    workdir = tmp_path / "run"
    words = [
        "ablate",
        "--config",
        str(tmp_path / "odd.py"),
        "--workdir",
        str(workdir),
        *flags(tiny_changes(tiny_data)),
    ]
    main(words)
    assert "MIXED" in capfd.readouterr().out
    first, second = read_json(workdir / "ablation.json")["variants"].values()
    assert [scores["seed"] for scores in first["seeds"]] == [0, 1]
    assert second["difference"]["mean"]["encoder"]["accuracy"] == 0
    assert len(second["interval"]["images"]["class_accuracy"]) == 2
    assert len(list(workdir.glob("shared/classifier-*"))) == 2
    assert len(list(workdir.glob("variants/*/seed-*/model"))) == 4
    assert "'=1+1" in [
        row[0] for row in csv.reader((workdir / "ablation.csv").read_text("utf-8").splitlines())
    ]
    for name, danger in (
        ("ablation.tex", r"\input"),
        ("ablation.md", "<script>"),
        ("report.html", "<script>"),
    ):
        assert danger not in (workdir / name).read_text("utf-8")

    assert str(tmp_path) not in (workdir / "report.html").read_text("utf-8")
    assert "seed" not in first["mean"] and "judge_method" not in first["mean"]["images"]

    before = file_bytes(workdir)
    main(words)
    assert capfd.readouterr().err.count("already finished") == 4
    with pytest.raises(SystemExit, match="2"):
        main([*words, "--config.gan.width=8"])
    assert file_bytes(workdir) == before
