"""A run's scores in words, for the terminal and for the top of the report."""

from typing import Any

Scores = dict[str, Any]

MIXED_WARNING = "MIXED split: these results are no evidence of brain decoding, and may not hold for new EEG."
_CHANCE_WARNING = "AT CHANCE: on held-out EEG the encoder does no better than a guess, and so do its images."
_COLLAPSED = 0.5  # of the real images' variety


def share(value: float | None) -> str:
    return "–" if value is None else f"{value:.1%}"


def number(value: float | None) -> str:
    return "–" if value is None else f"{value:.1f}" if abs(value) >= 100 else f"{value:.3f}"


def cheap_models(scores: Scores) -> list[tuple[str, float, float | None]]:
    """Name, accuracy on the run's split, and accuracy on an honest split where the run's is mixed."""
    return [(name, value, None) for name, value in scores["baselines"].items() if isinstance(value, float)]


def collapse_warning(images: Scores) -> str:
    variety, real = images["variety"], images["variety_real"]
    if not variety < _COLLAPSED * real:  # also where either is NaN, for want of two images of a class
        return ""
    return (
        f"Variety within a class is {variety / real:.0%} of the real images', so the generator draws nearly "
        "the same image each time. Train for longer, or raise gan.noise_dim."
    )


def split_line(scores: Scores) -> str:
    return f"Split by {scores['split']}{' (MIXED)' * scores['mixed']}: {scores['split_description']}"


def trust_warning(scores: Scores) -> str:
    """Why a model's images should not be taken as read from the brain, or nothing."""
    reasons = [MIXED_WARNING] * scores["mixed"] + [_CHANCE_WARNING] * (not scores["encoder"]["above_chance"])
    return " ".join(reasons)


def summarise_model(scores: Scores) -> tuple[str, str]:
    """What a saved model earned in its own run, and its `trust_warning`."""
    return f"The model's own test. {split_line(scores)} {scores['encoder']['sentence']}", trust_warning(
        scores
    )


def summarise_run(scores: Scores) -> str:
    """The few lines that end `eeg2img train`."""
    images, cheap = scores["images"], cheap_models(scores)
    lines = [split_line(scores), scores["encoder"]["sentence"]]
    if cheap:
        lines.append(f"Cheap models: {', '.join(f'{name} {share(here)}' for name, here, _ in cheap)}.")
    lines += [
        f"On held-out real images the image classifier gets {share(scores['classifier']['accuracy'])} right, "
        f"and the judge {share(images['judge_accuracy'])}.",
        f"Images that show their EEG's class: {share(images['class_accuracy'])} from test codes, "
        f"{share(images['class_accuracy_train'])} from training codes.",
        f"Diversity {images['diversity']:.3f} (lower is better; real images {images['diversity_real']:.3f}).",
    ]
    titles = {"inception_score": "Inception Score", "fid": "FID", "kid": "KID"}
    if present := [
        f"{title} {number(images[key])} (real {number(images[f'{key}_real'])})"
        for key, title in titles.items()
        if images.get(key) is not None
    ]:
        lines.append(", ".join(present) + ".")
    if warning := collapse_warning(images):
        lines.append(f"WARNING: {warning}")
    return "\n".join(lines)
