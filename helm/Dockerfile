# One image for GPU and CPU nodes. From the top of the repository:
#   docker build -f helm/Dockerfile -t sewerlens .
ARG TRITON_VERSION=26.09
FROM nvcr.io/nvidia/tritonserver:${TRITON_VERSION}-py3
ARG TRITON_VERSION
SHELL ["/bin/bash", "-euo", "pipefail", "-c"]

RUN printf '%s\n' 26.06 "$TRITON_VERSION" | sort --version-sort --check=quiet \
    || { echo "Triton before 26.06 lacks security fixes" >&2; exit 1; }

# Triton's Python backend takes its packages from the first python3 on PATH.
WORKDIR /opt/sewerlens
RUN python3 -m venv --without-pip venv
ENV PATH=/opt/sewerlens/venv/bin:$PATH
# NVIDIA's names DALI's folder, whose own NumPy would go before the pinned one.
ENV PYTHONPATH=
ARG INSTALL="/usr/bin/python3 -m pip --python venv/bin/python install --no-cache-dir"

# Only the bindings, without TensorRT's libraries: plans are then built by the very library that
# Triton's backend loads. The build fails if the two would load different ones.
RUN nvinfer() { readlink -e "$(ldd "$1" | awk '$1 ~ /^libnvinfer\.so/ {print $3}')"; }; \
    loaded=$(nvinfer /opt/tritonserver/backends/tensorrt/libtriton_tensorrt.so); \
    series=$(cut -d. -f1,2 <<<"${loaded##*.so.}"); \
    $INSTALL --no-deps "tensorrt-cu13==$series.*" "tensorrt-cu13-bindings==$series.*"; \
    test "$(nvinfer venv/lib/python3*/site-packages/tensorrt_bindings/tensorrt.so)" = "$loaded"; \
    ls "$(dirname "$loaded")"/libnvinfer_builder_resource*; \
    python3 -c 'import tensorrt'

RUN --mount=type=bind,target=/source \
    $INSTALL -c /source/constraints.txt "/source[stages,cluster]" cuda-bindings locust

COPY --chmod=755 helm/start_triton.py /usr/local/bin/sewerlens-triton
COPY benchmarks benchmarks
RUN install -d -o 1000 -g 1000 /repository /cache

USER 1000:1000
ENV HOME=/tmp
RUN --mount=type=bind,source=helm/check_image.sh,target=/check_image.sh bash /check_image.sh

EXPOSE 8001 8002
ENTRYPOINT []
CMD ["sewerlens-triton", "--model-repository=/repository/models"]
