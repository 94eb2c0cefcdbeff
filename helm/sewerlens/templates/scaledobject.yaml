{{- if .Values.autoscaling.enabled }}
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: {{ include "sewerlens.name" . }}
  labels: {{- include "sewerlens.labels" (list . "server") | nindent 4 }}
spec:
  scaleTargetRef:
    name: {{ include "sewerlens.name" . }}
  minReplicaCount: {{ .Values.autoscaling.minReplicas }}
  maxReplicaCount: {{ .Values.autoscaling.maxReplicas }}
  advanced:
    horizontalPodAutoscalerConfig:
      # Queue time is far from proportional to load, so the ratio to its target overshoots.
      behavior:
        scaleUp:
          policies: [{type: Pods, value: 1, periodSeconds: 120}]
        scaleDown:
          stabilizationWindowSeconds: 600
          policies: [{type: Pods, value: 1, periodSeconds: 300}]
  triggers:
    - type: prometheus
      metricType: Value
      metadata:
        serverAddress: {{ quote .Values.autoscaling.prometheusAddress }}
        # The slowest stage: the network on a CPU, and often decoding on a GPU.
        # A release that is scraped and idle gives 0. One that is not scraped gives nothing,
        # which KEDA must not take for 0: it then leaves the replicas as they are.
        query: {{ printf "max(%s) or 0 * max(up{%s} == 1)" (include "sewerlens.queueTime" .) (include "sewerlens.series" .) | quote }}
        ignoreNullValues: "false"
        threshold: {{ quote .Values.autoscaling.queueMilliseconds }}
{{- end }}
