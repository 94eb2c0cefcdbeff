{{/* The spec of a pod that calls this release. Takes (list $ NAME COMMAND). */}}
{{- define "sewerlens.clientPod" -}}
{{- $ := first . -}}
{{- $tls := $.Values.tls -}}
{{ include "sewerlens.pod" $ }}
restartPolicy: Never
containers:
  - name: {{ index . 1 }}
    {{- include "sewerlens.container" $ | nindent 4 }}
    command: {{ toJson (last .) }}
    env:
      {{- include "sewerlens.keyEnv" $ | nindent 6 }}
      {{- include "sewerlens.noGpuEnv" $ | nindent 6 }}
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
    resources:
      requests: {cpu: 500m, memory: 256Mi}
      limits: {memory: 1Gi}
    volumeMounts:
      - {name: tmp, mountPath: /tmp}
      {{- if $tls.secret }}
      - {name: authority, mountPath: /authority, readOnly: true}
      {{- end }}
      {{- if $tls.mutual }}
      - {name: identity, mountPath: /identity, readOnly: true}
      {{- end }}
volumes:
  - {name: tmp, emptyDir: {}}
  {{- if $tls.secret }}
  - name: authority
    secret: {secretName: {{ quote $tls.secret }}, items: [{key: ca.crt, path: ca.crt}]}
  {{- end }}
  {{- if $tls.mutual }}
  - name: identity
    secret: {secretName: {{ quote $tls.clientSecret }}, defaultMode: 288}
  {{- end }}
{{- end }}
