"""A plugin-based toolkit for human action recognition from video and skeletons.

The public names are listed in ``__init__.pyi``. Each is imported when it is first used, so that listing
plugins needs neither torch nor mmengine.
"""

import lazy_loader

__version__ = "0.1.0"
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
