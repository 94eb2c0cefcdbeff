# OpenVINO on x86-64 nodes.
target: cpu
nodeSelector:
  kubernetes.io/arch: amd64
