"""The files that deploy the job, against their schemas. None of them is deployed here."""

import json
import shlex
from importlib.metadata import version
from pathlib import Path

import dockerfile
import kubernetes_validate
import pytest
import yaml
from botocore.session import Session
from botocore.validate import validate_parameters
from cfnlint.api import lint
from pydantic import BaseModel, ConfigDict
from ray.autoscaler._private.util import validate_config

from streetbuild.pipeline.settings import load_settings

ROOT = Path(__file__).parents[2]
KUBERNETES = "1.33"


def test_the_cluster_file_fits_rays_schema_and_ec2s_and_opens_nothing():
    cluster = yaml.safe_load((ROOT / "ray-cluster.yaml").read_text())
    validate_config(cluster)
    run_instances = Session().get_service_model("ec2").operation_model("RunInstances").input_shape
    for name, node in cluster["available_node_types"].items():
        request = {key: value for key, value in node["node_config"].items() if key != "SubnetIds"}  # Ray's own
        validate_parameters(request | {"MinCount": 1, "MaxCount": 1}, run_instances)
        assert request["SecurityGroupIds"]
        assert ("InstanceMarketOptions" in request) == (name != cluster["head_node_type"])
    assert cluster["provider"]["use_internal_ips"] and "0.0.0.0" not in json.dumps(cluster)


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)


class HeadGroup(Strict):
    serviceType: str
    rayStartParams: dict[str, str]
    template: dict


class WorkerGroup(Strict):
    groupName: str
    replicas: int
    minReplicas: int
    maxReplicas: int
    rayStartParams: dict[str, str]
    template: dict


class RayClusterSpec(Strict):
    rayVersion: str
    enableInTreeAutoscaling: bool
    headGroupSpec: HeadGroup
    workerGroupSpecs: list[WorkerGroup]


class RayJobSpec(Strict):
    """The fields of KubeRay's ray.io/v1 that are used here. No Python package ships its whole schema."""

    entrypoint: str
    backoffLimit: int
    shutdownAfterJobFinishes: bool
    ttlSecondsAfterFinished: int
    rayClusterSpec: RayClusterSpec


def test_the_rayjob_fits_kubernetes_schemas():
    job, *others = yaml.safe_load_all((ROOT / "infra/rayjob.yaml").read_text())
    spec = RayJobSpec.model_validate(job["spec"])
    cluster = spec.rayClusterSpec
    pods = [
        {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "ray"}, **group.template}
        for group in (cluster.headGroupSpec, *cluster.workerGroupSpecs)
    ]
    for resource in (*pods, *others):
        kubernetes_validate.validate(resource, KUBERNETES, strict=True)
    assert cluster.rayVersion == version("ray") and cluster.headGroupSpec.serviceType == "ClusterIP"
    assert (ROOT / shlex.split(spec.entrypoint)[-1].removeprefix("/home/ray/")).exists()


def test_the_dockerfile_parses_and_copies_files_that_exist():
    steps = dockerfile.parse_file(str(ROOT / "infra/Dockerfile"))
    assert all(step.cmd.lower() in map(str.lower, dockerfile.all_cmds()) for step in steps)
    sources = [source for step in steps if step.cmd == "COPY" for source in step.value[:-1]]
    assert "streetbuild" in sources and all((ROOT / source).exists() for source in sources)


def test_the_bucket_policy_is_sound_and_leaves_the_inputs_read_only():
    text = (ROOT / "infra/bucket-policy.json").read_text()

    def faults(policy):
        properties = {"Bucket": "example-bucket", "PolicyDocument": json.loads(policy)}
        template = {"Resources": {"Policy": {"Type": "AWS::S3::BucketPolicy", "Properties": properties}}}
        return [fault.message for fault in lint(json.dumps(template), regions=["us-east-1"])]

    assert faults(text) == [] and faults(text.replace('"Allow"', '"Permit"'))
    for statement in json.loads(text)["Statement"]:
        if statement["Effect"] == "Allow":
            assert "*" not in json.dumps([statement["Action"], statement["Principal"]])
            assert statement["Action"] in ("s3:GetObject", "s3:ListBucket") or statement["Resource"].endswith("/runs/*")


@pytest.mark.parametrize("name", ["heights.yaml", "flood.yaml"])
def test_each_job_file_is_valid_and_keeps_to_the_bucket_policy(name):
    settings = load_settings(ROOT / "jobs" / name, {})
    assert settings.footprints.startswith("s3://example-bucket/inputs/")
    assert settings.out.startswith("s3://example-bucket/runs/") and bool(settings.loss) == (name == "flood.yaml")
