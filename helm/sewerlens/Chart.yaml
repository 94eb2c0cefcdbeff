apiVersion: v2
name: sewerlens
description: Finds defects in sewer CCTV, over gRPC, with NVIDIA Triton
type: application
version: 0.4.0
appVersion: "0.4.0"
kubeVersion: ">=1.28.0-0"
keywords: [sewer, cctv, triton, tensorrt]
