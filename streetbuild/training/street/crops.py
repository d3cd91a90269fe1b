"""Random crops, changed as cameras, weather and compression change them."""

import cv2
import numpy as np

from streetbuild.classes import UNKNOWN, Pixel, any_of
from streetbuild.perception.network import STRIDE
from streetbuild.training.street.examples import NOT_AN_END, UNCHECKED, Example

CROP_PX = 256


def crop_of(example: Example, scales: tuple[float, float], flat: bool, random: np.random.Generator) -> Example:
    """A crop with labels at the network's stride. `flat` pictures are foreshortened, as a band would show them."""
    anchors = example.anchors[random.integers(len(example.anchors))]
    centre = anchors[random.integers(len(anchors))][::-1].astype(float)
    scale = np.exp(random.uniform(*np.log(scales)))
    size = np.array(example.rgb.shape[1::-1])
    reach = np.minimum(CROP_PX / 2 / scale, size / 2)
    centre = np.clip(centre + random.uniform(-0.7, 0.7, 2) * reach, reach, size - reach)

    narrowing = random.uniform(0.85, 1.6 if flat else 1.2) * random.choice([-1, 1])
    lean, shear = random.normal(0, 0.012), random.normal(0, 0.25 if flat else 0.04)
    linear = np.array([[narrowing, lean], [shear, 1]]) / scale
    to_source = np.column_stack([linear, centre - linear @ np.full(2, CROP_PX / 2)])

    def warped(layer: np.ndarray, flags: int, outside: int) -> np.ndarray:
        return cv2.warpAffine(layer, to_source, (CROP_PX,) * 2, flags=flags | cv2.WARP_INVERSE_MAP, borderValue=outside)

    source = cv2.GaussianBlur(example.rgb, (0, 0), 0.35 / scale) if scale < 0.6 else example.rgb
    rgb = warped(source, cv2.INTER_LINEAR, 0)
    labels = warped(example.allowed, cv2.INTER_NEAREST, UNKNOWN), warped(example.ends, cv2.INTER_NEAREST, UNCHECKED)
    if random.random() < 0.07:
        _obstruct(Example(rgb, *labels), random)
    # A random one of each output cell's pixels, so that the network learns what share of the cell each class covers.
    cells = CROP_PX // STRIDE
    rows, columns = STRIDE * np.indices((cells, cells)) + random.integers(STRIDE, size=(2, cells, cells))
    return Example(_photographed(rgb, random), *(layer[rows, columns] for layer in labels))


def _obstruct(crop: Example, random: np.random.Generator) -> None:
    """Draws a smooth, dull shape over the crop, as an aerial, a lamp or a helmet beside the camera would be."""
    shape = np.zeros(crop.allowed.shape, np.uint8)
    cv2.ellipse(
        shape, (random.uniform(0, CROP_PX, 2), random.uniform((80, 25), (330, 90)), random.normal(0, 30)), 1, -1
    )
    shading = random.uniform(10, random.uniform(40, 170), (3, 2, 1)) * random.uniform(0.8, 1.2, 3)
    covered = shape > 0
    crop.rgb[covered] = cv2.resize(shading.astype(np.uint8), shape.shape, interpolation=cv2.INTER_CUBIC)[covered]
    crop.allowed[covered], crop.ends[covered] = any_of(Pixel.OBJECT), NOT_AN_END


def _photographed(rgb: np.ndarray, random: np.random.Generator) -> np.ndarray:
    saturation = random.uniform(0.5, 1.4)
    mixing = saturation * np.eye(3) + (1 - saturation) / 3
    warmth = random.normal(0, 0.09) * np.array([[1], [0], [-1]])
    mixing *= np.exp(random.normal(0, 0.04, (3, 1)) + warmth + random.normal(0, 0.25))
    haze = random.uniform(-12, 25)
    rgb = cv2.transform(rgb, np.column_stack([mixing * (1 - haze / 255), np.full(3, haze)]))
    rgb = cv2.LUT(rgb, (255 * np.linspace(0, 1, 256) ** np.exp(random.normal(0, 0.22))).astype(np.uint8))
    if random.random() < 0.25:
        rgb = cv2.GaussianBlur(rgb, (0, 0), random.uniform(0.4, 1.1))
    elif random.random() < 0.25:
        rgb = cv2.addWeighted(rgb, 1.7, cv2.GaussianBlur(rgb, (0, 0), 1.2), -0.7, 0)
    if random.random() < 0.3:
        noise = random.standard_normal(rgb.shape[:2], np.float32)[..., None] * random.uniform(1, 6)
        rgb = np.clip(rgb + noise, 0, 255).astype(np.uint8)
    if random.random() < 0.4:
        encoded = cv2.imencode(".jpg", rgb, [cv2.IMWRITE_JPEG_QUALITY, int(random.integers(45, 92))])[1]
        rgb = cv2.imdecode(encoded, cv2.IMREAD_COLOR)
    return rgb
