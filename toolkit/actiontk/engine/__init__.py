"""Training and testing on mmengine runners."""

from actiontk.config.mmengine_import import prepare_mmengine

prepare_mmengine()
