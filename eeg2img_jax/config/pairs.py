"""Keys under `pairs`. They apply where `data.paired` is set."""

from eeg2img_jax.config.key import Key

KEYS = {
    "targets": Key(
        "pixels,edges,layer2,layer3,layer4,blur",
        "The features of a picture that the encoder predicts. All but `pixels` and `edges` need ResNet-18.",
    ),
    "components": Key(128, "Principal components that are kept of each target.", least=1, most=2048),
    "mix": Key(True, "Weigh the targets by validation pictures. False weighs them equally."),
    "regression_weight": Key(2.0, "Weight of the squared error beside the contrastive loss."),
    "dropout": Key(0.3, "Share of the filtered samples that training drops.", most=0.9),
    "shuffle": Key(False, "A control: pair each picture's trials with another picture of the same part."),
}
