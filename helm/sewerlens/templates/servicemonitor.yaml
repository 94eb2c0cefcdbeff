{{- if .Values.monitoring.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ include "sewerlens.name" . }}
  labels:
    {{- include "sewerlens.labels" (list . "server") | nindent 4 }}
    {{- with .Values.monitoring.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  selector:
    matchLabels: {{- include "sewerlens.selector" (list . "server") | nindent 6 }}
  endpoints:
    - {port: metrics, interval: 15s}
{{- end }}
