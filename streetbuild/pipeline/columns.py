"""The columns that the job adds to those of `streetbuild.columns`."""

from streetbuild.columns import Column

CROP = Column("crop", "string", "With `--crops`, the face's rectified picture, relative to the output")
ELEMENTS = (
    Column("building_id", "string", "The building"),
    Column("image_id", "string", "Its best view"),
    Column("kind", "string", "The whole facade, or a window, tower, dome or ornament"),
    Column("x_left", "int32", "Left edge in the rectified picture of that view, which `--crops` saves"),
    Column("x_right", "int32", "Right edge"),
    Column("y_top", "int32", "Top edge"),
    Column("y_bottom", "int32", "Bottom edge"),
    Column("style", "string", "What the element was taken for"),
    Column("confidence", "float64", "How sure that is"),
    Column("votes", "int32", "Its weight in the building's style"),
)
ERRORS = (
    Column("kind", "string", "`image`, `footprint`, `known` or `block`"),
    Column("item", "string", "Its id, or its row in the input"),
    Column("reason", "string", "Why it was skipped, or how the block failed"),
)
