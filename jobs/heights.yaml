# Heights, floors and foundations for a region. Send it with: jobs/submit.sh heights.yaml
footprints: s3://example-bucket/inputs/footprints.parquet
images: s3://example-bucket/inputs/images.parquet
out: s3://example-bucket/runs/heights

compute:
  # The autoscaler adds GPU workers until this many actors are running, seven to a GPU.
  gpu: true
  actors: 56
