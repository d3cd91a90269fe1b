#!/usr/bin/env bash
# Sends a job file in this folder to a Ray cluster, and follows its log. Further options overrule the file:
#
#     jobs/submit.sh heights.yaml --bbox -90.3,29.8,-89.9,30.1 --out s3://example-bucket/runs/city
#
# The default address is where `ray dashboard ray-cluster.yaml` puts its tunnel.
set -euo pipefail
job=${1:?give a job file in jobs/, such as heights.yaml}
shift
exec ray job submit \
    --address "${RAY_API_SERVER_ADDRESS:-http://127.0.0.1:8265}" \
    --working-dir "$(dirname "$0")" \
    -- streetbuild run --config "$(basename "$job")" "$@"
