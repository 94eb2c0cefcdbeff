{{- if not .Values.auth.existingSecret }}
{{- $earlier := lookup "v1" "Secret" .Release.Namespace (include "sewerlens.keySecret" .) }}
apiVersion: v1
kind: Secret
metadata:
  name: {{ include "sewerlens.name" . }}-key
  labels: {{- include "sewerlens.labels" (list . "server") | nindent 4 }}
data:
  key: {{ dig "data" "key" (randAlphaNum 40 | b64enc) $earlier | quote }}
{{- end }}
