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
        query: {{ printf "max(%s) or vector(0)" (include "sewerlens.queueTime" .) | quote }}
        threshold: {{ quote .Values.autoscaling.queueMilliseconds }}
{{- end }}
