# A job on Kubernetes, with a cluster of its own that goes when the job ends. It needs the KubeRay operator.
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: streetbuild-heights
spec:
  entrypoint: streetbuild run --config /home/ray/jobs/heights.yaml
  # Each retry resumes where the last one stopped.
  backoffLimit: 2
  shutdownAfterJobFinishes: true
  ttlSecondsAfterFinished: 300
  rayClusterSpec:
    rayVersion: "2.61.0"  # as in the image, which infra/Dockerfile builds on Python 3.14
    enableInTreeAutoscaling: true
    headGroupSpec:
      serviceType: ClusterIP
      rayStartParams: {num-cpus: "0"}
      template:
        spec:
          serviceAccountName: streetbuild
          containers:
            - name: head
              image: &image 111122223333.dkr.ecr.us-east-1.amazonaws.com/streetbuild:0.1.0
              securityContext: &unprivileged
                runAsNonRoot: true
                allowPrivilegeEscalation: false
              resources:
                limits: {cpu: "4", memory: 16Gi}
    workerGroupSpecs:
      - groupName: cpu
        replicas: 0
        minReplicas: 0
        maxReplicas: 8
        rayStartParams: {}
        template:
          spec:
            serviceAccountName: streetbuild
            nodeSelector: {eks.amazonaws.com/capacityType: SPOT}
            containers:
              - name: worker
                image: *image
                securityContext: *unprivileged
                resources:
                  limits: {cpu: "14", memory: 48Gi}
      - groupName: gpu
        replicas: 0
        minReplicas: 0
        maxReplicas: 8
        rayStartParams: {}
        template:
          spec:
            serviceAccountName: streetbuild
            nodeSelector: {eks.amazonaws.com/capacityType: SPOT}
            tolerations:
              - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
            containers:
              - name: worker
                image: *image
                securityContext: *unprivileged
                resources:
                  limits: {cpu: "14", memory: 48Gi, nvidia.com/gpu: "1"}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: streetbuild
  annotations:
    eks.amazonaws.com/role-arn: arn:aws:iam::111122223333:role/streetbuild-worker
---
# Whoever can reach Ray's ports can run code on it. Give the job a namespace of its own: only that namespace and the
# operator are let in.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: streetbuild
spec:
  podSelector:
    matchLabels: {ray.io/is-ray-node: "yes"}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector: {}
        - namespaceSelector: {}
          podSelector:
            matchLabels: {app.kubernetes.io/name: kuberay-operator}
