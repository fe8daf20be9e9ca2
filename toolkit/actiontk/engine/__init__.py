"""Training and testing on mmengine runners."""

import actiontk.data.opencv  # noqa: F401 - before mmengine imports it, so that a failure names its cure
