"""Measure whether a model treats groups alike, and repair it.

`audit` measures; `repair` and `calibrate` mend; `frontier` shows what each repair costs.
"""

import lazy_loader

__version__ = "0.1.0"

# The names in __init__.pyi are imported when first used, so a command loads only what it runs.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
