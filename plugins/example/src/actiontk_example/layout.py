"""The skeleton that the data set, the reader and the tests share."""

from actiontk import Layout

ARM = Layout.from_chains("arm", "shoulder elbow hand", "0-1-2", centre=0)
