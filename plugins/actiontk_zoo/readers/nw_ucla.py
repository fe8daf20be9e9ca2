"""Northwestern-UCLA's skeletons, in the JSON that CTR-GCN's authors made of them."""

import re
from typing import Any

from actiontk import Detections
from actiontk_zoo.layouts import KINECT20
from actiontk_zoo.readers.json_format import JsonFormat, numbers


def _parse(content: Any) -> Detections:
    poses = numbers(content.get("skeletons") if isinstance(content, dict) else None)
    if poses.shape[1:] != (len(KINECT20), 3):
        raise ValueError(f"its 'skeletons' are not frames x {len(KINECT20)} joints x 3")
    return Detections.from_array(poses[:, None], layout=KINECT20)


FORMAT = JsonFormat("NW-UCLA", signature=re.compile(r'"skeletons"\s*:'), parse=_parse)
