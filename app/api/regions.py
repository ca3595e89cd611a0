"""Parts of the picture, as clients send them."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field

Share = Annotated[float, Field(ge=0, le=1)]
Point = Annotated[list[Share], Field(min_length=2, max_length=2)]
Polygon = Annotated[list[Point], Field(min_length=3, max_length=200)]
Box = Annotated[list[Share], Field(min_length=4, max_length=4)]


def _as_polygon(region: Any) -> Any:
    if not (isinstance(region, list) and len(region) == 4 and all(isinstance(each, int | float) for each in region)):
        return region
    x0, y0, x1, y1 = region
    if x0 >= x1 or y0 >= y1:
        raise ValueError("a box is [x0, y0, x1, y1], with x0 < x1 and y0 < y1")
    return [[x0, y0], [x1, y0], [x1, y1], [x0, y1]]


Region = Annotated[Polygon, BeforeValidator(_as_polygon, json_schema_input_type=Box | Polygon)]
Regions = Annotated[
    list[Region],
    Field(max_length=50, description="Boxes `[x0, y0, x1, y1]` or polygons `[[x, y], …]`, in 0..1 from the top left."),
]
