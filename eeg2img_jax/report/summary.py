"""A run's scores in words, for the terminal and for the top of the report."""

from typing import Any

Scores = dict[str, Any]

MIXED_WARNING = "MIXED split: these results are no evidence of brain decoding, and may not hold for new EEG."
_CHANCE_WARNING = (
    "AT CHANCE: on held-out EEG the encoder is not clearly better than a guess, nor are its images."
)
_COLLAPSED = 0.5  # of the real images' variety


def share(value: float | None) -> str:
    return "–" if value is None else f"{value:.1%}"


def number(value: float | None, decimals: int = 3) -> str:
    return "–" if value is None else f"{value:z.{1 if abs(value) >= 100 else decimals}f}"


def _cheap_lines(scores: Scores) -> list[str]:
    cheap, honest = scores["baselines"], scores["baselines"]["honest"]

    def listed(accuracy: dict[str, float]) -> str:
        return ", ".join(f"{cheap['names'][k].split(',')[0].lower()} {share(v)}" for k, v in accuracy.items())

    lines = [f"Cheap models on the same split: {listed(cheap['accuracy'])}."]
    if honest and honest["split"]:
        lines.append(f"Cheap models on an honest split, by {honest['split']}: {listed(honest['accuracy'])}.")
    elif honest:
        lines.append(honest["description"])
    return lines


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
    return f"{split_line(scores)} {scores['encoder']['sentence']}", trust_warning(scores)


def summarise_run(scores: Scores) -> str:
    """The few lines that end `eeg2img train`."""
    images = scores["images"]
    lines = [split_line(scores), scores["encoder"]["sentence"], *_cheap_lines(scores)]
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
