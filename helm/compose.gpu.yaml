# Added to compose.yaml, this serves TensorRT plans on the host's first GPU.
x-gpu: &gpu
  resources:
    reservations:
      devices: [{driver: nvidia, device_ids: ["0"], capabilities: [gpu]}]

services:
  export:
    command: >-
      sewerlens export ${SEWERLENS_MODELS:-starter} --out /repository/models
      --target tensorrt --cache /cache
    deploy: *gpu
    volumes: ["plans:/cache"]
  triton:
    deploy: *gpu

volumes:
  plans:
