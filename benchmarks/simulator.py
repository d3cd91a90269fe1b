"""CPU seconds to lay out a simulated street and to render a 2048 x 672 band of it, on one thread."""

import time

import cv2
import numpy as np

from streetbuild.simulation.drive import drive
from streetbuild.simulation.render import render
from streetbuild.simulation.street import KINDS, make_street

if __name__ == "__main__":
    cv2.setNumThreads(1)
    print(f"{'kind':10}{'lay out':>10}{'first view':>12}{'next view':>12}")
    for kind in KINDS:
        seconds = []
        for seed in range(3):
            times = [time.process_time()]
            street = make_street(seed, kind)
            times.append(time.process_time())
            for pose in drive(street, seed).true[6:8]:
                render(street, pose, width=2048, rows=(40, 712))
                times.append(time.process_time())
            seconds.append(np.diff(times))
        print("{:10}{:10.2f}{:12.2f}{:12.2f}".format(kind, *np.mean(seconds, axis=0)))
