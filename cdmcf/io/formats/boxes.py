"""An object detector's boxes. It lists only what it saw, and a concept scores as its best box."""

from cdmcf.io._parsing.columns import Format
from cdmcf.io.formats import long

_CORNERS = ("x1 y1 x2 y2", "xmin ymin", "x_min y_min", "x_center y_center", "bbox", "bbox_x bbox_y")
_SCORES = ("confidence", "conf", "score")

BOXES = Format(
    "boxes",
    long.arrange,
    signs=tuple(f"{corners} {score}" for corners in (*_CORNERS, "x y w h") for score in _SCORES),
    columns={"concept": "class_name name label class cls category_id"},
    unused="bbox",
    missing="zero",
)
