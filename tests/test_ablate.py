import csv

import numpy as np
import pytest
from scipy import stats
from simulated import file_bytes, flags, tiny_changes

from eeg2img_jax.ablate.paper_tables import paper_tables
from eeg2img_jax.ablate.statistics import paired_difference, summarise
from eeg2img_jax.ablate.tables import answer
from eeg2img_jax.cli import main
from eeg2img_jax.config import load_config, override
from eeg2img_jax.config.ablation import load_ablation
from eeg2img_jax.report import published
from eeg2img_jax.runtime.files import read_json

ODD_NAMES = """
from eeg2img_jax.config import load_config
from eeg2img_jax.config.ablation import Ablation

def get_config():
    variants = {"=1+1": {}, "../<script>x</script>\\\\input{a}": {"gan.condition": "true"}}
    return Ablation("Why?", load_config("default", {"data.split": "window"}), variants, seeds=2)
"""


def runs(kids):
    return [{"seed": seed, "split": "window", "images": {"kid": kid}} for seed, kid in enumerate(kids)]


def test_paired_intervals_are_those_of_a_paired_t_test():
    ours, reference = [0.3, 0.52, 0.91], [0.2, 0.4, 0.8]
    difference = paired_difference(runs(ours), runs(reference))
    assert difference["interval"]["images"]["kid"] == pytest.approx(
        stats.ttest_rel(ours, reference).confidence_interval()
    )
    assert summarise(runs(ours))["mean"] == {
        "split": "window",
        "images": {"kid": pytest.approx(np.mean(ours))},
    }


@pytest.mark.parametrize(
    ("kids", "words"),
    [([0.3, 0.52, 0.91], "worse in KID"), ([0.1, 0.31, 0.7], "better in KID"), ([0.3, 0.3, 0.9], "No score")],
)
def test_the_answer_names_only_differences_beyond_the_spread(kids, words):
    reference = runs([0.2, 0.4, 0.8])
    variants = {"a": {"seeds": reference}, "b": {"difference": paired_difference(runs(kids), reference)}}
    assert words in answer(variants)[0]


def test_one_seed_names_the_leader_and_claims_no_more():
    variants = {name: {"seeds": runs([kid]), **summarise(runs([kid]))} for name, kid in (("a", 2), ("b", 1))}
    assert answer(variants)[0].startswith("b leads in KID. One seed cannot tell")


def test_the_papers_tables_stand_beside_ours():
    by_class = {name.lower(): 0.25 for name in published.DIVERSITY}
    images = {
        "diversity": 0.25,
        "diversity_by_class": by_class,
        "inception_score": 3,
        "inception_score_all": 4,
    }
    first, second = paper_tables(
        {"paper": {"mean": {"images": images, "generator": {"steps": 9}}}}, load_config("paper")
    )
    assert first["rows"][-1] == ["Mean", "0.6501", "0.7897", "0.2500"]
    assert second["rows"] == [["paper", "5.10", "4.00", "4.62", "3.00"]]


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
    assert len(list(workdir.glob("shared/encoder-*"))) == 2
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

    before = file_bytes(workdir)
    main(words)
    assert capfd.readouterr().err.count("already finished") == 4
    with pytest.raises(SystemExit, match="2"):
        main([*words, "--config.gan.width=8"])
    assert file_bytes(workdir) == before
