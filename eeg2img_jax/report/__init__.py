"""What people read: every sentence, table, figure and page. Only drawing a plot loads matplotlib."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
