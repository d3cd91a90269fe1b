# One image for the head and for CPU and GPU workers. From the repository's root:
#     docker build --file infra/Dockerfile --tag streetbuild:0.1.0 .
FROM python:3.14-slim-trixie

# Ray's launcher needs rsync and ssh, KubeRay's probes wget, and rasterio's GDAL libexpat.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends libexpat1 openssh-client procps rsync wget \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home --uid 1000 ray

COPY pyproject.toml constraints.txt README.md /source/
COPY streetbuild /source/streetbuild
RUN pip install --no-cache-dir --constraint /source/constraints.txt /source && rm -rf /source

USER 1000
WORKDIR /home/ray
# The package holds the perception weights. SigLIP and DINOv2 are baked in here, so that no worker downloads anything.
RUN python -c "from streetbuild.attributes.siglip import Siglip; from streetbuild.appearance.trunk import Trunk; \
import numpy; Trunk('cpu'); \
model = Siglip('cpu'); model.embed_sentences(['a house']); model.embed_pictures([numpy.zeros((8, 8, 3), 'uint8')])"

# The two thresholds are explained in streetbuild/pipeline/cluster.py.
ENV HF_HUB_OFFLINE=1 \
    RAY_USAGE_STATS_ENABLED=0 \
    MALLOC_MMAP_THRESHOLD_=1073741824 \
    MALLOC_TRIM_THRESHOLD_=1073741824

COPY jobs /home/ray/jobs
CMD ["streetbuild", "--help"]
