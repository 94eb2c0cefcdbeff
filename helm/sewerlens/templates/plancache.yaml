{{- $cache := .Values.planCache }}
{{- if and (eq .Values.target "tensorrt") $cache.storageClass (not $cache.existingClaim) }}
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: {{ include "sewerlens.name" . }}-plans
  labels: {{- include "sewerlens.labels" (list . "server") | nindent 4 }}
spec:
  accessModes: [ReadWriteMany]
  storageClassName: {{ quote $cache.storageClass }}
  resources:
    requests: {storage: {{ $cache.size }}}
{{- end }}
