"""A run's scores in words, for the terminal, for scores.json and for the top of the report."""

from typing import Any

from eeg2img_jax.evaluate.pair_results import PairScores, read_scores
from eeg2img_jax.evaluate.plain import to_plain
from eeg2img_jax.evaluate.results import CheapFigures, HonestBaselines, ImageScores, RunScores, Scores
from eeg2img_jax.report import pairs_words
from eeg2img_jax.report.audit_terms import CHEAP_TITLES, NO_HONEST_SPLIT, interval_scope
from eeg2img_jax.report.words import is_imbalanced, number, share

FORMAT = 2  # of scores.json
MIXED_WARNING = "MIXED split: these results are no evidence of brain decoding, and may not hold for new EEG."
_REAL_PICTURES = "REAL PICTURES: these are training pictures of the decoded class, and nothing was drawn."
_CHANCE_WARNING = "AT CHANCE: on held-out EEG the encoder is not clearly better than a guess."
_COLLAPSED = 0.5  # of the real images' variety
_FEW_PICTURES = 100
_CONTROLS = {
    "true": "The generator was given each window's true class, so its images say nothing about the EEG.",
    "shuffled": "The generator was given the codes of other windows, so its images are a control.",
}


def _against(value: float, interval: tuple[float, float], level: float, name: str) -> str:
    if interval[1] < level:
        return f"is below {name}"
    if interval[0] <= level:
        return f"cannot be told from {name}"
    return f"is {100 * (value - level):.1f} points above {name}"


def _span(interval: tuple[float, float]) -> str:
    return f"95% interval {interval[0]:.1%} to {interval[1]:.1%}"


def encoder_sentence(scores: RunScores) -> str:
    encoder, imbalanced = scores.encoder, is_imbalanced(scores.majority, scores.chance)
    commonest = f"{share(scores.majority)} for always naming the commonest class"
    balanced, guess = encoder.balanced_accuracy_method, encoder.balanced_chance
    if balanced is None or guess is None:  # format 1 holds plain accuracy alone
        level = (
            (scores.majority, commonest) if imbalanced else (scores.chance, f"chance, {share(scores.chance)}")
        )
        return (
            f"The encoder gets {share(encoder.accuracy)} of test windows right "
            f"({_span(encoder.accuracy_interval)}), "
            f"which {_against(encoder.accuracy, encoder.accuracy_interval, *level)}."
        )
    sentence = (
        f"The encoder's balanced accuracy on test windows is {share(balanced.value)} "
        f"({_span(balanced.interval)}, for {interval_scope(balanced, scores.split)}), which "
        f"{_against(balanced.value, balanced.interval, guess, f'chance, {share(guess)}')}."
    )
    return sentence + f" Its AUC is {number(encoder.auc)}." * (encoder.auc is not None)


def folds_sentence(scores: RunScores) -> str:
    if not (folds := scores.cross_validation):
        return ""
    return (
        f"Over all {len(folds.by_fold)} folds by {folds.split}{' (MIXED)' * folds.mixed}: balanced accuracy "
        f"{share(folds.balanced_accuracy)} ({_span(folds.balanced_accuracy_interval)}, for "
        f"{interval_scope(folds.balanced_accuracy_method, folds.split)}), AUC {number(folds.auc)}."
    )


def handled_sentence(scores: RunScores) -> str:
    found = "; ".join(f"{kind}: {count:,}" for kind, count in scores.encoder.handled.items())
    return f"Faults of the signal that the encoder handled: {found}." * bool(found)


def honest_description(honest: HonestBaselines) -> str:
    return honest.description or NO_HONEST_SPLIT[honest.reason]  # type: ignore[index]


def _cheap_lines(scores: RunScores) -> list[str]:
    def listed(figures: CheapFigures) -> str:
        values = (figures.balanced_accuracy or figures.accuracy).items()
        return ", ".join(
            f"{CHEAP_TITLES[name].split(',')[0].lower()} {share(value)}" for name, value in values
        )

    lines, honest = [f"Cheap models on the same split: {listed(scores.baselines)}."], scores.baselines.honest
    if honest and honest.split:
        lines.append(f"Cheap models on an honest split, by {honest.split}: {listed(honest)}.")
    elif honest:
        lines.append(honest_description(honest))
    return lines


def judge_name(images: ImageScores) -> str:
    """Of the strictest judge at hand."""
    if images.judged_locally:
        return "a small CNN trained on the same pictures"
    return f"a linear probe on {'DINOv2' if images.dino_class_accuracy else 'Inception'}'s features"


def right_class_clause(images: ImageScores) -> str:
    """A local judge tells the classes apart by any cue, so it cannot say that an image shows one."""
    right = share((images.balanced_class_accuracy or images.class_accuracy).value)
    if images.judged_locally:
        return f"a local judge, which a colour can satisfy, sorts {right} of the images into their class"
    judge = "DINOv2" if images.dino_class_accuracy else "Inception"
    return f"{judge} sees the EEG's class in {right} of the images"


def picture_notices(scores: RunScores) -> list[str]:
    """What a reader must know before trusting the pictures."""
    if not (generator := scores.generator) or generator.real_pictures:
        return []
    notices = [_CONTROLS[generator.control]] if generator.control else []
    if (generator.pictures_a_class or _FEW_PICTURES) < _FEW_PICTURES:
        notices.append(
            f"With only {generator.pictures_a_class:g} training pictures a class, the images are near "
            "copies of those."
        )
    return notices


def collapse_warning(scores: RunScores) -> str:
    if not (scores.images and scores.generator) or scores.generator.real_pictures:
        return ""
    variety = scores.images.variety
    if not variety.value < _COLLAPSED * variety.real:  # also where either is NaN, for want of two images
        return ""
    return (
        f"Variety within a class is {variety.value / variety.real:.0%} of the real images', so the generator "
        "draws nearly the same image each time. Train for longer, or raise gan.noise_dim."
    )


def split_line(scores: Scores) -> str:
    return f"Split by {scores.split}{' (MIXED)' * scores.mixed}: {scores.split_description}"


def marks(scores: RunScores | PairScores) -> str:
    """Why a model's answers or pictures should not be taken as read from the brain, or nothing."""
    tested = scores.retrieval if isinstance(scores, PairScores) else scores.encoder
    found = [MIXED_WARNING] * scores.mixed + [_CHANCE_WARNING] * (not tested.above_chance)
    if isinstance(scores, PairScores):
        return " ".join([pairs_words.SHUFFLED] * scores.shuffled + found)
    return " ".join(found + [_REAL_PICTURES] * bool(scores.generator and scores.generator.real_pictures))


def summarise_model(plain: dict[str, Any]) -> tuple[str, str]:
    """From `model.scores`: what a saved model earned in its own run, and its marks."""
    scores = read_scores(plain)
    if isinstance(scores, PairScores):
        record = [split_line(scores), *scores.handling, pairs_words.retrieval_sentence(scores.retrieval)]
        return " ".join(record), marks(scores)
    record = [split_line(scores), *scores.handling, encoder_sentence(scores), *picture_notices(scores)]
    return " ".join(record), marks(scores)


def _image_lines(scores: RunScores, images: ImageScores) -> list[str]:
    judged = share((images.dino_judge_accuracy or images.judge_accuracy).value)
    clause = right_class_clause(images)
    lines = [f"{clause[0].upper()}{clause[1:]}. It gets {judged} of held-out real images right."]
    measures = {
        "DINOv2 KID": images.dino_kid,
        "KID": images.kid,
        "FID": images.fid,
        "Inception Score": images.inception_score,
    }
    if present := [
        f"{title} {number(each.value)} (real {number(each.real)})"
        for title, each in measures.items()
        if each and each.value is not None
    ]:
        lines.append(", ".join(present) + ".")
    if scores.classifier:
        lines.append(
            f"Diversity {images.diversity.value:.3f} (lower is better; real images "
            f"{images.diversity.real:.3f}), by the paper's classifier, which gets "
            f"{share(scores.classifier.accuracy)} of those right."
        )
    lines += [_REAL_PICTURES] * bool(scores.generator and scores.generator.real_pictures)
    return (
        lines + picture_notices(scores) + [f"WARNING: {text}" for text in [collapse_warning(scores)] if text]
    )


def summarise_run(plain: dict[str, Any]) -> str:
    """From the contents of scores.json: the few lines that end `eeg2img train`."""
    scores = read_scores(plain)
    if isinstance(scores, PairScores):
        lines = [marks(scores), split_line(scores), *scores.handling, *pairs_words.pair_lines(scores)]
        return "\n".join(filter(None, lines))
    lines = [split_line(scores), *scores.handling, handled_sentence(scores), encoder_sentence(scores)]
    lines += [folds_sentence(scores), *_cheap_lines(scores)]
    lines += _image_lines(scores, scores.images) if scores.images else []
    return "\n".join(filter(None, lines))


def scores_document(scores: RunScores | PairScores) -> dict[str, Any]:
    """The contents of scores.json: the numbers, and the few sentences that stand beside them."""
    plain = {"format": FORMAT, **to_plain(scores)}
    if isinstance(scores, PairScores):
        plain["retrieval"]["sentence"] = pairs_words.retrieval_sentence(scores.retrieval)
        return plain
    plain["encoder"]["sentence"] = encoder_sentence(scores)
    plain["baselines"] = {
        "names": {name: CHEAP_TITLES[name] for name in scores.baselines.accuracy},
        "honest": None,
    } | plain["baselines"]
    if scores.baselines.honest:
        plain["baselines"]["honest"]["description"] = honest_description(scores.baselines.honest)
    if scores.images:
        local = scores.images.judged_locally
        plain["images"]["judge_method"]["judge"] = (
            judge_name(scores.images) if local else "a linear probe on Inception's features"
        )
    return plain
