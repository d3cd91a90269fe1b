"""The columns of `losses/` and `risk/`."""

from streetbuild.columns import Column

_ID = Column("building_id", "string", "The building's id, as given")
_ZONE = (
    Column("zone", "string", "riverine, coastal_a or coastal_v"),
    Column("zone_source", "string", "column, polygons, option or default"),
)

LOSSES = (
    _ID,
    Column("return_period", "float64", "Years"),
    Column("depth_m", "float64", "Water above the ground; zero where dry"),
    Column("structure_loss", "float64", "Mean over the building's possible floors and classes"),
    Column("contents_loss", "float64", "Likewise"),
    Column("reason", "string", "Why the losses are null"),
    *_ZONE,
)

RISK = (
    _ID,
    Column("block_id", "string", "The street block, if the input has one"),
    Column("annual_loss", "float64", "Expected annual loss to structure and contents"),
    Column("annual_loss_low", "float64", "5% quantile"),
    Column("annual_loss_high", "float64", "95% quantile"),
    Column("reason", "string", "Why `annual_loss` is null"),
    *_ZONE,
    Column("occupancy", "string", "The likeliest Hazus class"),
    Column("structure_value", "float64", "What the structure is worth"),
    Column("contents_value", "float64", "What the contents are worth"),
    Column("value_source", "string", "column or floor_area"),
    Column("unit_cost_per_m2", "float64", "The cost applied, where the value is from floor area"),
    Column("contents_source", "string", "column or hazus_share"),
    Column("raise_m", "float64", "The best lift; zero if none avoids any loss"),
    Column("raise_cost", "float64", "What that lift costs"),
    Column("avoided_annual_loss", "float64", "What it saves in a year"),
    Column("benefit_cost_ratio", "float64", "Present value of the savings over the cost; it pays above 1"),
)
