# The same, then each building's flood loss and a report. Send it with: jobs/submit.sh flood.yaml
footprints: s3://example-bucket/inputs/footprints.parquet
images: s3://example-bucket/inputs/images.parquet
known: s3://example-bucket/inputs/certificates.csv
dem: s3://example-bucket/inputs/terrain.tif
datum: NAVD88
out: s3://example-bucket/runs/flood
report: true

loss:
  depth:
    10: s3://example-bucket/inputs/depth_10.tif
    100: s3://example-bucket/inputs/depth_100.tif
    500: s3://example-bucket/inputs/depth_500.tif
  depth_unit: ft
  zone: coastal_a

compute:
  gpu: true
  actors: 56
