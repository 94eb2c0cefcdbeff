{{- $name := include "sewerlens.name" . }}
{{- $server := list . "server" }}
{{- $gpu := eq .Values.target "tensorrt" }}
{{- $exitSeconds := 15 }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}
  labels: {{- include "sewerlens.labels" $server | nindent 4 }}
spec:
  {{- if not .Values.autoscaling.enabled }}
  replicas: {{ .Values.replicas }}
  {{- end }}
  selector:
    matchLabels: {{- include "sewerlens.selector" $server | nindent 6 }}
  strategy:
    type: RollingUpdate
    {{- if $gpu }}
    # An extra pod would wait for ever in a cluster with no spare GPU.
    rollingUpdate: {maxSurge: 0, maxUnavailable: 1}
    {{- else }}
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
    {{- end }}
  minReadySeconds: 15
  # The image is large, and a plan takes minutes to build.
  progressDeadlineSeconds: 2400
  template:
    metadata:
      labels:
        {{- include "sewerlens.labels" $server | nindent 8 }}
        {{- with .Values.podLabels }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      {{- with .Values.podAnnotations }}
      annotations: {{ toJson . }}
      {{- end }}
    spec:
      {{- include "sewerlens.pod" . | nindent 6 }}
      {{- range $field := list "affinity" "priorityClassName" "runtimeClassName" }}
      {{- with get $.Values $field }}
      {{ $field }}: {{ toJson . }}
      {{- end }}
      {{- end }}
      terminationGracePeriodSeconds: {{ add .Values.grpc.drainSeconds $exitSeconds 15 }}
      topologySpreadConstraints:
        {{- range list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
        - topologyKey: {{ . }}
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "sewerlens.selector" $server | nindent 14 }}
        {{- end }}
      initContainers:
        - name: export
          {{- include "sewerlens.container" . | nindent 10 }}
          command: [sewerlens, export]
          args:
            - --target={{ .Values.target }}
            - --out=/repository/models
            - --cores=$(CORES)
            {{- with .Values.precision }}
            - --precision={{ . }}
            {{- end }}
            {{- if $gpu }}
            - --cache=/cache
            {{- end }}
            {{- if .Values.cudaGraphs }}
            - --cuda-graphs
            {{- end }}
            {{- range $model := .Values.models }}
            - {{ printf "%s=%s%s" .name (include "sewerlens.bundleFolder" .) .bundle | quote }}
            {{- with .modelId }}
            - --pin={{ $model.name }}={{ . }}
            {{- end }}
            {{- end }}
          env:
            - name: CORES
              valueFrom:
                resourceFieldRef: {resource: requests.cpu, divisor: "1"}
            {{- if not $gpu }}
            {{- include "sewerlens.noGpuEnv" . | nindent 12 }}
            {{- end }}
          resources: {{ include "sewerlens.resources" . }}
          volumeMounts:
            - {name: repository, mountPath: /repository}
            - {name: tmp, mountPath: /tmp}
            {{- if .Values.bundles.volume }}
            - {name: bundles, mountPath: /bundles, readOnly: true}
            {{- end }}
            {{- if $gpu }}
            - {name: cache, mountPath: /cache}
            {{- end }}
      containers:
        - name: triton
          {{- include "sewerlens.container" . | nindent 10 }}
          command: [sewerlens-triton]
          args:
            - --model-repository=/repository/models
            - --exit-timeout-secs={{ $exitSeconds }}
            - --grpc-max-connection-age={{ mul .Values.grpc.connectionAgeSeconds 1000 }}
            - --grpc-max-connection-age-grace=120000
            {{- if not $gpu }}
            - --allow-gpu-metrics=false
            - --pinned-memory-pool-byte-size=0
            {{- end }}
            {{- if .Values.tls.secret }}
            - --grpc-use-ssl=true
            - --grpc-server-cert=/tls/tls.crt
            - --grpc-server-key=/tls/tls.key
            - --grpc-root-cert=/tls/ca.crt
            {{- end }}
            {{- if .Values.tls.mutual }}
            - --grpc-use-ssl-mutual=true
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          env:
            {{- include "sewerlens.keyEnv" . | nindent 12 }}
            - {name: SEWERLENS_STATE_DIR, value: /state}
            {{- if not $gpu }}
            {{- include "sewerlens.noGpuEnv" . | nindent 12 }}
            {{- end }}
          ports:
            - {name: grpc, containerPort: 8001}
            - {name: metrics, containerPort: 8002}
          # Triton opens this port once every stage is loaded and warm.
          startupProbe:
            tcpSocket: {port: grpc}
            periodSeconds: 2
            failureThreshold: 300
          # These send no request, so a long queue cannot fail them.
          readinessProbe:
            exec: &health
              command: [sewerlens, health, --local]
            periodSeconds: 10
            timeoutSeconds: 20
            failureThreshold: 1
          livenessProbe:
            exec: *health
            periodSeconds: 10
            timeoutSeconds: 20
            failureThreshold: 2
            # A broken pod has nothing to drain, and its Triton would hang at exit.
            terminationGracePeriodSeconds: 2
          lifecycle:
            # SIGTERM fails an ensemble's requests in flight, so clients must have left by then.
            preStop:
              exec:
                command: [sleep, {{ quote .Values.grpc.drainSeconds }}]
          resources: {{ include "sewerlens.resources" . }}
          volumeMounts:
            - {name: repository, mountPath: /repository, readOnly: true}
            - {name: state, mountPath: /state}
            - {name: shm, mountPath: /dev/shm}
            - {name: tmp, mountPath: /tmp}
            {{- if .Values.tls.secret }}
            - {name: tls, mountPath: /tls, readOnly: true}
            {{- end }}
      volumes:
        - {name: repository, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
        - {name: state, emptyDir: {medium: Memory, sizeLimit: 16Mi}}
        - {name: shm, emptyDir: {medium: Memory, sizeLimit: {{ .Values.sharedMemory }}}}
        {{- with .Values.bundles.volume }}
        - {{ merge (dict "name" "bundles") . | toJson }}
        {{- end }}
        {{- if $gpu }}
        - name: cache
          {{- if or .Values.planCache.existingClaim .Values.planCache.storageClass }}
          persistentVolumeClaim:
            claimName: {{ .Values.planCache.existingClaim | default (printf "%s-plans" $name) | quote }}
          {{- else }}
          emptyDir: {}
          {{- end }}
        {{- end }}
        {{- with .Values.tls.secret }}
        - {name: tls, secret: {secretName: {{ quote . }}, defaultMode: 288}}
        {{- end }}
