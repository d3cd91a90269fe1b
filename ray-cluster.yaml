# A head and autoscaling spot workers on AWS: `ray up ray-cluster.yaml`. Replace each "example" and 111122223333 first;
# docs/operations.md says what they must be.
cluster_name: streetbuild
max_workers: 16
idle_timeout_minutes: 5

provider:
  type: aws
  region: us-east-1
  cache_stopped_nodes: false
  # No node has a public address, so run `ray up` from inside the network.
  use_internal_ips: true

auth:
  ssh_user: ubuntu

docker:
  image: 111122223333.dkr.ecr.us-east-1.amazonaws.com/streetbuild:0.1.0
  container_name: streetbuild

head_node_type: head
available_node_types:
  head:
    # It runs the driver and no work, so that losing a spot machine never loses the job.
    resources: {CPU: 0}
    node_config:
      <<: &node
        SubnetIds: [subnet-example]
        # Without a group of your own, Ray makes one that opens SSH to the world.
        SecurityGroupIds: [sg-example]
        BlockDeviceMappings:
          - DeviceName: /dev/sda1
            Ebs: {VolumeSize: 150, VolumeType: gp3, Encrypted: true}
      InstanceType: m6i.2xlarge
      IamInstanceProfile: {Name: streetbuild-head}
  cpu:
    min_workers: 0
    max_workers: 8
    resources: {CPU: 16}
    node_config:
      <<: *node
      InstanceType: m6i.4xlarge
      InstanceMarketOptions: {MarketType: spot}
      IamInstanceProfile: {Name: streetbuild-worker}
  gpu:
    min_workers: 0
    max_workers: 8
    resources: {CPU: 16, GPU: 1}
    node_config:
      <<: *node
      InstanceType: g5.4xlarge
      InstanceMarketOptions: {MarketType: spot}
      IamInstanceProfile: {Name: streetbuild-worker}

file_mounts: {}
cluster_synced_files: []
initialization_commands:
  - >-
    aws ecr get-login-password --region us-east-1
    | docker login --username AWS --password-stdin 111122223333.dkr.ecr.us-east-1.amazonaws.com
# The image has everything, on Python 3.14. Ray's default commands would install more.
setup_commands: []
head_setup_commands: []
worker_setup_commands: []

head_start_ray_commands:
  - ray stop
  - >-
    ulimit -n 65536; ray start --head --port=6379 --object-manager-port=8076 --dashboard-host=127.0.0.1
    --autoscaling-config=~/ray_bootstrap_config.yaml --disable-usage-stats
worker_start_ray_commands:
  - ray stop
  - ulimit -n 65536; ray start --address=$RAY_HEAD_IP:6379 --object-manager-port=8076
