"""Four flood attributes from one network."""

from typing import Any

import torch.nn.functional as F

from streetbuild.errors import InputError
from streetbuild.networks.trencnet import TASKS, TrencNetwork, frame_views
from streetbuild.training.course import Course, Learned, Prepared
from streetbuild.training.estimating import judged, teach
from streetbuild.training.samples import Samples, framed_views, labelled, labels_of
from streetbuild.training.settings import TrencnetSettings
from streetbuild.training.sources import Sources, read_run, read_truth

TAKES = ("truth",)
_WITHOUT_POSE = 0.15  # so that the network also serves `describe`, which has no distances


def prepare(sources: Sources, settings: TrencnetSettings) -> Prepared:
    run = read_run(sources.data)
    truth = read_truth(sources.truth, run)
    tasks = [task for task in TASKS if (task in settings.tasks if settings.tasks else truth[task].count())]
    if not tasks:
        raise InputError(f"too few labels: no building that the run saw has any of {', '.join(TASKS)}")
    try:
        labels = labels_of(run, truth, tasks)
    except InputError as error:
        advice = ". To leave a task out, name the others: --set 'tasks=[first_floor_height_m, storeys]'"
        raise InputError(f"{error}{advice if len(tasks) > 1 else ''}") from error
    samples = labelled(framed_views(run, labels, frame_views, settings), labels)
    architecture = settings.model_dump(include={"backbone", "size_px", "fusion", "relations"}) | {"attributes": tasks}
    return Prepared(samples, architecture, samples.summary())


def learn(samples: Samples, course: Course) -> Learned:
    def trained(name: str, **changes: Any) -> Learned:
        network = course.network(TrencNetwork, **changes)
        teach(course, name, network, samples, length_loss=F.l1_loss, hidden_share=_WITHOUT_POSE)
        return judged(network, samples)

    learned, tasks = trained("trencnet"), course.architecture["attributes"]
    if course.settings.ablations:
        plain = {"fusion": False, "relations": False}
        multi = trained("plain_multi_task", **plain).metrics
        learned.metrics["ablations"] = {
            "plain_multi_task": {task: multi[task] for task in tasks},
            "single_task": {task: trained(f"only_{task}", attributes=[task], **plain).metrics[task] for task in tasks},
        }
    return learned
