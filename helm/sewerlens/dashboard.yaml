{{- /* Grafana's dashboard model, which templates/dashboard.yaml turns into JSON. */}}
{{- $all := printf "{%s}" (include "sewerlens.series" .) }}
{{- $ensembles := printf "{%s}" (include "sewerlens.ensembleSeries" .) }}
{{- $networks := printf "{%s,model=~\".+_network\"}" (include "sewerlens.series" .) }}
{{- $panels := list
  (list "Frames a second" "short" "{{model}}" (printf "sum by (model) (rate(nv_inference_count%s[2m]))" $networks))
  (list "Requests a second, by pod" "reqps" "{{pod}}" (printf "sum by (pod) (rate(nv_inference_request_success%s[2m]))" $ensembles))
  (list "Latency, in the slowest pod" "µs" "{{model}} {{quantile}}" (printf "max by (model, quantile) (nv_inference_request_summary_us{%s,quantile=~\"0.5|0.99\"})" (include "sewerlens.ensembleSeries" .)))
  (list "Time in each stage's queue" "ms" "{{model}}" (include "sewerlens.queueTime" .))
  (list "Failures a second, by stage" "reqps" "{{model}} {{reason}}" (printf "sum by (model, reason) (rate(nv_inference_request_failure%s[2m])) > 0" $all))
  (list "Requests waiting" "short" "{{model}}" (printf "sum by (model) (nv_inference_pending_request_count%s)" $all))
  (list "Frames in a batch" "short" "{{model}}" (printf "sum by (model) (rate(nv_inference_count%s[2m])) / sum by (model) (rate(nv_inference_exec_count%s[2m]))" $networks $networks))
  (list "Replicas" "short" "running" (printf "sum(up%s)" $all))
}}
{{- if eq .Values.target "tensorrt" }}
{{- $panels = concat $panels (list
  (list "GPU use" "percentunit" "{{pod}}" (printf "max by (pod) (nv_gpu_utilization%s)" $all))
  (list "GPU memory" "bytes" "{{pod}}" (printf "max by (pod) (nv_gpu_memory_used_bytes%s)" $all))
) }}
{{- end }}
{{- $id := printf "%s/%s" .Release.Namespace .Release.Name }}
title: SewerLens ({{ $id }})
uid: sewerlens-{{ sha256sum $id | trunc 12 }}
schemaVersion: 39
refresh: 30s
time: {from: now-3h, to: now}
templating:
  list:
    - {name: datasource, label: Prometheus, type: datasource, query: prometheus}
panels:
  {{- range $index, $panel := $panels }}
  - id: {{ add1 $index }}
    type: timeseries
    title: {{ index $panel 0 | quote }}
    gridPos: {w: 12, h: 8, x: {{ mod $index 2 | mul 12 }}, "y": {{ div $index 2 | mul 8 }}}
    datasource: {type: prometheus, uid: "${datasource}"}
    fieldConfig:
      defaults: {unit: {{ index $panel 1 }}, min: 0}
      overrides: []
    targets:
      - {refId: A, legendFormat: {{ index $panel 2 | quote }}, expr: {{ index $panel 3 | quote }}}
  {{- end }}
