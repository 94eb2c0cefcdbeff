{{- $command := list "sewerlens" "health" (printf "--server=%s" (include "sewerlens.address" .)) }}
{{- range .Values.models }}
{{- $command = append $command (printf "--model-name=%s" .name) }}
{{- end }}
apiVersion: v1
kind: Pod
metadata:
  name: {{ include "sewerlens.name" . }}-test
  labels: {{- include "sewerlens.labels" (list . "test") | nindent 4 }}
  annotations:
    helm.sh/hook: test
spec: {{- include "sewerlens.clientPod" (list . "detect" $command) | nindent 2 }}
