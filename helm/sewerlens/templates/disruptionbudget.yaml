apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ include "sewerlens.name" . }}
  labels: {{- include "sewerlens.labels" (list . "server") | nindent 4 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "sewerlens.selector" (list . "server") | nindent 6 }}
