"""Figures from the paper, arXiv 2402.10115, on the ten objects of the Kumar recordings."""

# Table 1, diversity on test EEG: the paper's system, then ThoughtViz.
DIVERSITY = {
    "Apple": (0.7213, 0.8497),
    "Car": (0.5621, 0.8391),
    "Dog": (0.6327, 0.6965),
    "Gold": (0.5391, 0.6561),
    "Mobile": (0.7252, 0.8541),
    "Rose": (0.5843, 0.8309),
    "Scooter": (0.5915, 0.6309),
    "Tiger": (0.7594, 0.9068),
    "Wallet": (0.7553, 0.8153),
    "Watch": (0.6297, 0.8215),
}
MEAN_DIVERSITY = (0.6501, 0.7897)

# Table 2, Inception Score: from training and test EEG, then from test EEG alone.
# The paper states no condition for AC-GAN.
INCEPTION_SCORE = {
    "The paper": (5.1, 4.62),
    "ThoughtViz": (5.43, 4.82),
    "AC-GAN": (4.9, None),
    "AC-GAN, one-hot": (3.10, None),
}

CAVEAT = (
    "The published figures do not compare directly with this run's. They come from a split that shares "
    "recordings between training and test, and from a set of photographs that we do not have. Diversity "
    "depends on the classifier that measures it. The Inception Score depends on the number of images and on "
    "the network: ours has torchvision's weights, and ThoughtViz's is the 2015 TensorFlow one."
)
