# TensorRT, with one GPU for each replica. The cores decode images, so more of them serve more.
target: tensorrt
resources:
  requests: {cpu: 6, memory: 6Gi}
  limits: {memory: 10Gi}
nodeSelector:
  kubernetes.io/arch: amd64
tolerations:
  - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
