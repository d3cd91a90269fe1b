"""How well the reader does on single views of simulated streets that it was not trained on."""

import numpy as np
import torch

from streetbuild.appearance.cutouts import HOUSE_SPAN_M
from streetbuild.appearance.head import Committee
from streetbuild.appearance.reading import CLASSES, LINES
from streetbuild.attributes.estimate import Estimate
from streetbuild.attributes.lengths import median_of, quantiles_of, read_density
from streetbuild.training.facade.lesson import Taught


@torch.inference_mode()
def scores_on(taught: Taught, committee: Committee) -> dict[str, dict[str, float]]:
    """Lengths are those that a run would publish from one view with no rays, so errors of scale count."""
    found = {name: values.numpy() for name, values in committee.eval()(taught.features.float(), taught.facts).items()}
    scores = {}
    for line in LINES[1:]:
        for size, tall in (("houses", False), ("tall buildings", True)):
            rows = taught.truth[(taught.truth[line] < 0.98) & ((taught.truth["span_m"] > HOUSE_SPAN_M) == tall)]
            errors_m, inside, widths_m = [], [], []
            for index, truth in rows.iterrows():
                reading = {name: values[index] for name, values in found.items()}
                reading |= {"span_m": truth["span_m"], "ground_sd_m": 0.0}
                grid_m, scale = np.linspace(0, truth["span_m"], 1000), Estimate(*reading["log_scale"])
                density = read_density([reading], line, grid_m)
                true_m = (truth[line] - truth["ground"]) * truth["span_m"] * np.exp(truth["log_scale"])
                low_m, *_, high_m = quantiles_of(grid_m, density, scale)
                errors_m.append(abs(median_of(grid_m, density) * np.exp(scale.value) - true_m))
                inside.append(low_m <= true_m <= high_m)
                widths_m.append(high_m - low_m)
            if len(rows):
                figures = {"mae_m": np.mean(errors_m), "inside": np.mean(inside), "median_width_m": np.median(widths_m)}
                scores[f"{line} of {size}"] = {"n": len(rows)} | figures
    for name in CLASSES:
        known = taught.targets[name].any(dim=1).numpy()
        chances, true = found[name][known], taught.targets[name][known].argmax(dim=1).numpy()
        right, sure = (chances.argmax(axis=1) == true).mean(), chances.max(axis=1).mean()
        scores[name] = {"n": len(true), "accuracy": right, "mean_confidence": sure}
    return {name: {key: round(float(value), 3) for key, value in figures.items()} for name, figures in scores.items()}
