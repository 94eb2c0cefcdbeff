{{- if .Values.monitoring.enabled }}
{{- $all := printf "{%s}" (include "sewerlens.series" .) }}
{{- $ensembles := include "sewerlens.ensembleSeries" . }}
{{- $labels := printf "namespace: %q, service: %q" .Release.Namespace (include "sewerlens.name" .) }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ include "sewerlens.name" . }}
  labels:
    {{- include "sewerlens.labels" (list . "server") | nindent 4 }}
    {{- with .Values.monitoring.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  groups:
    - name: sewerlens
      rules:
        - alert: SewerLensDown
          expr: absent(up{{ $all }} == 1)
          for: 2m
          labels: {severity: critical, {{ $labels }}}
          annotations:
            summary: No replica is running, so no frame is being inspected.
        - alert: SewerLensStalled
          # The probes cannot see inside TensorRT. This can. A GPU counts its answers in a series
          # with a `gpu_uuid`, and leaves the one without it at zero, so the two are added.
          expr: >-
            sum by (pod, model) (min_over_time(nv_inference_pending_request_count{{ $all }}[2m])) > 0
            and sum by (pod, model) (increase(nv_inference_request_success{{ $all }}[2m])) == 0
          for: 1m
          labels: {severity: critical, {{ $labels }}}
          annotations:
            summary: {{ "{{ $labels.model }} in {{ $labels.pod }} has work and answers none. Delete the pod." | quote }}
        - alert: SewerLensFailing
          # By pod, since one broken GPU would vanish in the sum. Bad images and overload count too.
          expr: >-
            sum by (pod, model) (rate(nv_inference_request_failure{ {{- $ensembles -}} }[5m]))
            > 0.05 * sum by (pod, model) (rate(nv_inference_request_success{ {{- $ensembles -}} }[5m]))
          for: 10m
          labels: {severity: warning, {{ $labels }}}
          annotations:
            summary: {{ "{{ $labels.model }} in {{ $labels.pod }} fails one request in twenty or more." | quote }}
        - alert: SewerLensQueueing
          expr: >-
            {{ include "sewerlens.queueTime" . }}
            > {{ mul 4 .Values.autoscaling.queueMilliseconds }}
          for: 15m
          labels: {severity: warning, {{ $labels }}}
          annotations:
            summary: {{ "Requests wait {{ $value | humanize }} ms for {{ $labels.model }}. Add replicas." | quote }}
{{- end }}
