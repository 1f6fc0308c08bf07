"""Each class's colour, which is the same in a report and in a GIS."""

from colorsys import hls_to_rgb

# The first colours stay apart under the common kinds of colour blindness.
# None is grey, which means "outside".
_FIRST = (
    "#882255",
    "#5fb4dd",
    "#117733",
    "#999933",
    "#332288",
    "#cc6677",
    "#ddcc77",
    "#aa4499",
    "#44aa99",
    "#ee7733",
)
_GOLDEN_TURN = 0.381966  # of the hue circle: no two multiples coincide
_LIGHTNESS = (0.75, 0.3, 0.55)


def class_colours(count: int) -> tuple[str, ...]:
    """A different colour, as #rrggbb, for each of this many classes."""
    further = (
        hls_to_rgb(at * _GOLDEN_TURN % 1, _LIGHTNESS[at % 3], 0.7) for at in range(count - len(_FIRST))
    )
    return (*_FIRST[:count], *("#" + bytes(round(255 * part) for part in rgb).hex() for rgb in further))
