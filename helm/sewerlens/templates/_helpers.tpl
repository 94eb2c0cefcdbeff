{{/* Short enough for the longest suffix. A Service's name must start with a letter. */}}
{{- define "sewerlens.name" -}}
{{- $name := .Release.Name | replace "." "-" -}}
{{- $name = ternary $name (printf "sewerlens-%s" $name) (hasPrefix "sewerlens" $name) -}}
{{- if gt (len $name) 40 -}}
{{- $name = printf "%s-%s" (trunc 33 $name) (sha256sum $name | trunc 6) -}}
{{- end -}}
{{- $name -}}
{{- end }}

{{- define "sewerlens.address" -}}
{{ include "sewerlens.name" . }}.{{ .Release.Namespace }}.svc:8001
{{- end }}

{{- define "sewerlens.keySecret" -}}
{{ .Values.auth.existingSecret | default (printf "%s-key" (include "sewerlens.name" .)) }}
{{- end }}

{{/* Takes one of the models. Empty if its bundle comes with SewerLens. */}}
{{- define "sewerlens.bundleFolder" -}}
{{ ternary "" "/bundles/" (has .bundle (list "starter" "starter-fast")) }}
{{- end }}

{{/* Takes (list $ COMPONENT). */}}
{{- define "sewerlens.selector" -}}
app.kubernetes.io/name: sewerlens
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{/* Takes (list $ COMPONENT). */}}
{{- define "sewerlens.labels" -}}
{{ include "sewerlens.selector" . }}
app.kubernetes.io/version: {{ (first .).Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ (first .).Release.Service }}
{{- end }}

{{/* The part of a pod's spec that all pods share. */}}
{{- define "sewerlens.pod" -}}
automountServiceAccountToken: false
enableServiceLinks: false
securityContext:
  runAsNonRoot: true
  runAsUser: 1000
  runAsGroup: 1000
  fsGroup: 1000
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}
{{- with .Values.image.pullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ quote . }}
  {{- end }}
{{- end }}
{{- with .Values.nodeSelector }}
nodeSelector: {{ toJson . }}
{{- end }}
{{- with .Values.tolerations }}
tolerations: {{ toJson . }}
{{- end }}
{{- end }}

{{/* The part of a container's spec that all containers share. */}}
{{- define "sewerlens.container" -}}
{{- $image := .Values.image -}}
image: {{ printf "%s:%s" $image.repository ($image.tag | default .Chart.AppVersion) | quote }}
imagePullPolicy: {{ $image.pullPolicy }}
terminationMessagePolicy: FallbackToLogsOnError
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
{{- end }}

{{- define "sewerlens.keyEnv" -}}
- name: SEWERLENS_KEY
  valueFrom:
    secretKeyRef: {name: {{ include "sewerlens.keySecret" . | quote }}, key: key}
{{- end }}

{{/* NVIDIA's image asks for every GPU of its node, even in a pod that was given none. */}}
{{- define "sewerlens.noGpuEnv" -}}
- {name: NVIDIA_VISIBLE_DEVICES, value: void}
{{- end }}

{{- define "sewerlens.resources" -}}
{{- $resources := deepCopy .Values.resources -}}
{{- if eq .Values.target "tensorrt" -}}
{{- $resources = merge $resources (dict "limits" (dict .Values.gpuResource 1)) -}}
{{- end -}}
{{- toJson $resources -}}
{{- end }}

{{/* PromQL labels that pick this release's servers. */}}
{{- define "sewerlens.series" -}}
namespace="{{ .Release.Namespace }}",service="{{ include "sewerlens.name" . }}"
{{- end }}

{{/* The same, narrowed to the ensembles. Each stage counts a request again. */}}
{{- define "sewerlens.ensembleSeries" -}}
{{ include "sewerlens.series" . }},model!~".+_(preprocess|network|nms)"
{{- end }}

{{/* Milliseconds that a request waits, on average, at each stage that has any. */}}
{{- define "sewerlens.queueTime" -}}
{{- $stages := printf "%s,model=~\".+_(preprocess|network|nms)\"" (include "sewerlens.series" .) -}}
sum by (model) (rate(nv_inference_queue_duration_us{ {{- $stages -}} }[2m])) / 1000 / (sum by (model) (rate(nv_inference_request_success{ {{- $stages -}} }[2m])) > 0)
{{- end }}
