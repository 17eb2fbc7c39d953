from eeg2img_jax.cli import main

main()
