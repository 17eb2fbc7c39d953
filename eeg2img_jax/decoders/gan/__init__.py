"""The GAN: the paper's, its baselines' and ours."""
