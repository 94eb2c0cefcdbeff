{{- define "sewerlens.archiveName" -}}
{{ include "sewerlens.name" . }}-archive
{{- end }}

{{- define "sewerlens.archiveSecret" -}}
{{ .Values.archive.tlsSecret | default (include "sewerlens.archiveName" .) }}
{{- end }}

{{/* Picks the scheduler, the workers and the run. */}}
{{- define "sewerlens.archivePods" -}}
matchLabels:
  app.kubernetes.io/name: sewerlens
  app.kubernetes.io/instance: {{ quote .Release.Name }}
matchExpressions:
  - key: app.kubernetes.io/component
    operator: In
    values: [archive-scheduler, archive-worker, archive-run]
{{- end }}

{{/* The template of one of those pods. Takes (list $ ROLE COMMAND). */}}
{{- define "sewerlens.archivePod" -}}
{{- $ := first . -}}
{{- $role := index . 1 -}}
{{- $archive := $.Values.archive -}}
{{- $pod := include "sewerlens.pod" $ | fromYaml -}}
{{- /* With an fsGroup, the kubelet would change the group and mode of every video on the claim. */ -}}
{{- $security := omit $pod.securityContext "fsGroup" "fsGroupChangePolicy" -}}
{{- $_ := set $pod "securityContext" (set $security "supplementalGroups" $archive.groups) -}}
{{- $_ = set $pod "nodeSelector" (merge (dict) $archive.nodeSelector $.Values.nodeSelector) -}}
{{- $resources := index $archive.resources $role -}}
metadata:
  labels: {{- include "sewerlens.labels" (list $ (printf "archive-%s" $role)) | nindent 4 }}
spec:
  {{- toYaml $pod | nindent 2 }}
  {{- if eq $role "run" }}
  restartPolicy: Never
  initContainers:
    - name: wait
      {{- include "sewerlens.container" $ | nindent 6 }}
      command:
        - sh
        - -c
        - until sewerlens health --server={{ include "sewerlens.address" $ }}; do sleep 15; done
      env: {{- include "sewerlens.clientEnv" $ | nindent 8 }}
      resources: {{ toJson $resources }}
      volumeMounts: {{- include "sewerlens.clientMounts" $ | nindent 8 }}
  {{- end }}
  containers:
    - name: {{ $role }}
      {{- include "sewerlens.container" $ | nindent 6 }}
      command: {{ toJson (last .) }}
      {{- if eq $role "run" }}
      workingDir: /archive
      {{- end }}
      env:
        {{- if eq $role "run" }}
        {{- include "sewerlens.clientEnv" $ | nindent 8 }}
        # The scheduler's node may still be pulling the image.
        - {name: DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT, value: 30m}
        {{- else }}
        {{- include "sewerlens.noGpuEnv" $ | nindent 8 }}
        {{- end }}
        {{- $dask := ternary "CLIENT" (upper $role) (eq $role "run") }}
        - {name: DASK_DISTRIBUTED__COMM__REQUIRE_ENCRYPTION, value: "True"}
        - {name: DASK_DISTRIBUTED__COMM__TLS__CA_FILE, value: /dask/ca.crt}
        - {name: DASK_DISTRIBUTED__COMM__TLS__{{ $dask }}__CERT, value: /dask/tls.crt}
        - {name: DASK_DISTRIBUTED__COMM__TLS__{{ $dask }}__KEY, value: /dask/tls.key}
        - {name: DASK_DISTRIBUTED__WORKER__PROFILE__ENABLED, value: "False"}
      resources: {{ toJson $resources }}
      volumeMounts:
        - {name: dask, mountPath: /dask, readOnly: true}
        {{- if eq $role "scheduler" }}
        - {name: tmp, mountPath: /tmp}
        {{- else }}
        - {name: archive, mountPath: /archive}
        {{- include "sewerlens.clientMounts" $ | nindent 8 }}
        {{- end }}
  volumes:
    - name: dask
      secret: {secretName: {{ include "sewerlens.archiveSecret" $ | quote }}}
    {{- if eq $role "scheduler" }}
    - {name: tmp, emptyDir: {}}
    {{- else }}
    - name: archive
      persistentVolumeClaim: {claimName: {{ quote $archive.claim }}}
    {{- include "sewerlens.clientVolumes" $ | nindent 4 }}
    {{- end }}
{{- end }}
