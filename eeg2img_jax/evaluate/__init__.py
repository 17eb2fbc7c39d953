"""Scores of a run, and of any folder of images: numbers, and no prose. `run.py` names every evaluator."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
