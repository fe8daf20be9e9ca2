"""Using a trained model: on clips, on long recordings and on live frames."""

import actiontk.data.opencv  # noqa: F401 - before mmengine imports it, so that a failure names its fix
