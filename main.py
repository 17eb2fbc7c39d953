"""`python main.py` is the same program as the installed `eeg2img`."""

from eeg2img_jax.cli import main

if __name__ == "__main__":
    main()
