{{- if .Values.monitoring.enabled }}
{{- $name := include "sewerlens.name" . }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}-dashboard
  labels:
    {{- include "sewerlens.labels" (list . "server") | nindent 4 }}
    grafana_dashboard: "1"
data:
  {{ .Release.Namespace }}-{{ $name }}.json: {{ tpl (.Files.Get "dashboard.yaml") . | fromYaml | toJson | quote }}
{{- end }}
