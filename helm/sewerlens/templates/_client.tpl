{{/* The spec of a pod that calls this release. Takes (list $ NAME COMMAND). */}}
{{- define "sewerlens.clientPod" -}}
{{- $ := first . -}}
{{ include "sewerlens.pod" $ }}
restartPolicy: Never
containers:
  - name: {{ index . 1 }}
    {{- include "sewerlens.container" $ | nindent 4 }}
    command: {{ toJson (last .) }}
    env: {{- include "sewerlens.clientEnv" $ | nindent 6 }}
    resources:
      requests: {cpu: 500m, memory: 256Mi}
      limits: {memory: 1Gi}
    volumeMounts: {{- include "sewerlens.clientMounts" $ | nindent 6 }}
volumes: {{- include "sewerlens.clientVolumes" $ | nindent 2 }}
{{- end }}

{{- define "sewerlens.clientEnv" -}}
{{- $tls := .Values.tls -}}
{{ include "sewerlens.keyEnv" . }}
{{ include "sewerlens.noGpuEnv" . }}
{{- if $tls.secret }}
- {name: SEWERLENS_TLS_CA, value: /authority/ca.crt}
{{- end }}
{{- with $tls.serverName }}
- {name: SEWERLENS_TLS_SERVER_NAME, value: {{ quote . }}}
{{- end }}
{{- if $tls.mutual }}
- {name: SEWERLENS_TLS_CERT, value: /identity/tls.crt}
- {name: SEWERLENS_TLS_KEY, value: /identity/tls.key}
{{- end }}
{{- end }}

{{- define "sewerlens.clientMounts" -}}
- {name: tmp, mountPath: /tmp}
{{- if .Values.tls.secret }}
- {name: authority, mountPath: /authority, readOnly: true}
{{- end }}
{{- if .Values.tls.mutual }}
- {name: identity, mountPath: /identity, readOnly: true}
{{- end }}
{{- end }}

{{- define "sewerlens.clientVolumes" -}}
{{- $tls := .Values.tls -}}
- {name: tmp, emptyDir: {}}
{{- if $tls.secret }}
- name: authority
  secret: {secretName: {{ quote $tls.secret }}, items: [{key: ca.crt, path: ca.crt}]}
{{- end }}
{{- if $tls.mutual }}
- name: identity
  secret: {secretName: {{ quote $tls.clientSecret }}}
{{- end }}
{{- end }}
