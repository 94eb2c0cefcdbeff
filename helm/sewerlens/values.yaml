# Start from values-gpu.yaml or values-cpu.yaml. docs/deployment.md explains each part.

image:
  # Built from helm/Dockerfile and pushed by you. No public image exists.
  repository: ""
  # By default the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# cpu or tensorrt.
target: cpu
# int8, fp16 or fp32. By default each bundle's own on a CPU, and fp16 for TensorRT.
precision: ""
# Read docs/tensorrt.md before turning this on.
cudaGraphs: false

# `bundle` is `starter`, `starter-fast`, or a folder in bundles.volume. A folder needs its
# `modelId`, in quotes.
models:
  - name: sewer_defects
    bundle: starter
bundles:
  # A volume source, such as {persistentVolumeClaim: {claimName: bundles}}.
  volume: {}
planCache:
  # A ReadWriteMany claim, or else a storage class for one. With neither, each new pod builds anew.
  existingClaim: ""
  storageClass: ""
  size: 5Gi

replicas: 2
# The stages are fitted to the CPU request. Memory includes what is used of /dev/shm.
resources:
  requests: {cpu: 4, memory: 2Gi}
  limits: {memory: 4Gi}
sharedMemory: 1Gi
# For the tensorrt target: one of these goes to each pod.
gpuResource: nvidia.com/gpu

auth:
  # A Secret with the access key under `key`. By default the chart makes one, and keeps it.
  existingSecret: ""
tls:
  # A Secret with tls.crt, tls.key and ca.crt.
  secret: ""
  # Admit only clients whose certificate ca.crt signed.
  mutual: false
  # For `helm test`, the load test and the archive: their tls.crt and tls.key under mutual TLS, and
  # the name in the server's certificate if it is not NAME.NAMESPACE.svc.
  clientSecret: ""
  serverName: ""

grpc:
  # Clients look the name up again when a connection ends, and so find new pods.
  connectionAgeSeconds: 20
  # A stopping pod serves this long. It must exceed the connection age plus the DNS cache's time.
  drainSeconds: 75

networkPolicy:
  enabled: true
  # NetworkPolicy peers. By default, callers in this namespace and Prometheus in `monitoring`.
  clients:
    - podSelector: {}
  scrapers:
    - namespaceSelector:
        matchLabels: {kubernetes.io/metadata.name: monitoring}

# For callers outside the cluster. Needs tls.secret and sourceRanges.
loadBalancer:
  enabled: false
  sourceRanges: []
  annotations: {}

# Needs KEDA, and a Prometheus that scrapes the ServiceMonitor.
autoscaling:
  enabled: false
  minReplicas: 2
  maxReplicas: 8
  queueMilliseconds: 50
  prometheusAddress: http://prometheus-operated.monitoring.svc:9090

# A ServiceMonitor and alert rules for the Prometheus Operator, and a dashboard for Grafana.
monitoring:
  enabled: false
  # What your Prometheus selects by, such as {release: kube-prometheus-stack}.
  labels: {}

# A distributed Locust run against this release, once for each upgrade while it is enabled.
loadTest:
  enabled: false
  workers: 2
  # Archive sends as fast as it is answered, and Camera at a fixed rate.
  userClass: Archive
  users: 16
  seconds: 120
  extraArgs: []

# `sewerlens inspect` over an archive, on Dask, with this release's server. See docs/archive.md.
archive:
  enabled: false
  # A ReadWriteMany claim with file locks. The next two are paths in it.
  claim: ""
  videos: [videos]
  reports: reports
  # More of inspect's options, such as [--surveys=pipes.csv, --exclude=logos].
  extraArgs: []
  # By default the first of `models`.
  modelNames: []
  workers: 4
  surveysPerWorker: 2
  # How often the run starts again after it ends with a failure. Each carries on from the last.
  restarts: 3
  resources:
    worker:
      requests: {cpu: 2, memory: 2Gi}
      limits: {memory: 4Gi}
    scheduler:
      requests: {cpu: 250m, memory: 512Mi}
      limits: {memory: 2Gi}
    run:
      requests: {cpu: 500m, memory: 1Gi}
      limits: {memory: 4Gi}
  # Pods run as user 1000, also in these groups. They must read the videos and write the reports.
  groups: []
  nodeSelector: {}
  # A Secret with tls.crt, tls.key and ca.crt for Dask alone. By default the chart makes one.
  tlsSecret: ""

extraArgs: []
podAnnotations: {}
podLabels: {}
nodeSelector: {}
tolerations: []
affinity: {}
priorityClassName: ""
runtimeClassName: ""
