"""Keys under `gan`."""

from eeg2img_jax.config.key import Key

KEYS = {
    "generator": Key("styled", "The generator's design.", ("styled", "modulated", "paper", "thoughtviz")),
    "discriminator": Key(
        "features",
        "The discriminator's design. `features` sees through a pretrained ResNet-18.",
        ("features", "projection", "paper", "acgan", "thoughtviz"),
    ),
    "condition": Key(
        "code_and_class",
        "What the generator gets: the EEG code with the class read from it, the code alone, the predicted "
        "class, the true class, or the code of a random other window.",
        ("code_and_class", "code", "predicted", "true", "shuffled"),
    ),
    "decisive": Key(
        True,
        "Under `code_and_class`, the class is clear however unsure the encoder is, and outweighs the code.",
        before=False,
    ),
    "target": Key(
        "predicted",
        "The class that a training window should be drawn as: the encoder's answer, or the window's label.",
        ("predicted", "label"),
    ),
    "steps": Key(
        20000, "Training steps. A larger value in a used workdir trains on.", least=1, may_grow=True
    ),
    "width": Key(
        64,
        "Channels of the narrowest hidden layer. They double as the maps halve, up to 8×.",
        least=1,
    ),
    "batch_size": Key(32, "Images in a step, over all devices.", least=2),
    "noise_dim": Key(32, "Noise values beside the code. 0 means no noise, as in the paper."),
    "truncation": Key(
        0.75,
        "Scales the noise of a trained generator. Less gives clearer objects of less variety.",
        most=1,
        before=1.0,
    ),
    "learning_rate": Key(1e-3, "Adam's rate for the generator."),
    "discriminator_rate_ratio": Key(1.0, "The discriminator's rate as a multiple of the generator's."),
    "beta1": Key(0.0, "Adam's β1.", most=0.999),
    "beta2": Key(0.99, "Adam's β2.", most=0.99999),
    "adversarial_weight": Key(1.0, "Weight of the adversarial loss."),
    "class_weight": Key(0.0, "Weight of the class loss."),
    "perceptual_weight": Key(
        4.0,
        "Weight of the perceptual loss. Under `features` it compares ResNet-18's maps, and needs anchors.",
    ),
    "anchor_weight": Key(30.0, "Weight of the anchor loss, which needs noise."),
    "augment": Key(
        0.0, "Strength of the colour changes in differentiable augmentation. 0 turns all of it off.", most=1
    ),
    "mirror": Key(
        True, "Also train on mirror images, in each class whose pictures face both ways.", before=False
    ),
    "average_decay": Key(
        0.999, "Decay of the average of the generator's weights. 0 keeps none.", most=0.99999
    ),
    "validate_every": Key(1000, "Steps between validations. The best generator is kept.", least=1),
}

# The demo's recipe, which needs no pretrained network.
FROM_SCRATCH = {
    "generator": "modulated",
    "discriminator": "projection",
    "decisive": False,
    "truncation": 1.0,
    "learning_rate": 2e-3,
    "discriminator_rate_ratio": 0.5,
    "class_weight": 0.3,
    "perceptual_weight": 0.0,
    "anchor_weight": 40.0,
    "augment": 0.3,
    "mirror": False,
}
