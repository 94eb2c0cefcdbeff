{{- if .Values.loadTest.enabled }}
{{- $test := .Values.loadTest }}
{{- $name := include "sewerlens.name" . }}
{{- $locust := list "locust" "--locustfile=benchmarks/locustfile.py" }}
{{- $master := concat $locust (list
  "--master" "--headless" "--only-summary"
  (printf "--host=%s" (include "sewerlens.address" .))
  (printf "--model-name=%s" (first .Values.models).name)
  (printf "--expect-workers=%d" (int $test.workers))
  "--expect-workers-max-wait=1800"
  (printf "--users=%d" (int $test.users))
  (printf "--spawn-rate=%d" (int $test.users))
  (printf "--run-time=%ds" (int $test.seconds))
) $test.extraArgs (list $test.userClass) }}
{{- $worker := concat $locust (list "--worker" (printf "--master-host=%s-load" $name)) }}
{{- range $role, $command := dict "master" $master "worker" $worker }}
{{- $labels := include "sewerlens.labels" (list $ (printf "load-%s" $role)) }}
apiVersion: batch/v1
kind: Job
metadata:
  # A Job cannot be changed, so each revision has its own.
  name: {{ $name }}-load-{{ $role }}-{{ $.Release.Revision }}
  labels: {{- $labels | nindent 4 }}
spec:
  parallelism: {{ ternary 1 $test.workers (eq $role "master") }}
  backoffLimit: 0
  activeDeadlineSeconds: {{ add $test.seconds 2400 }}
  template:
    metadata:
      labels: {{- $labels | nindent 8 }}
    spec: {{- include "sewerlens.clientPod" (list $ $role $command) | nindent 6 }}
---
{{- end }}
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}-load
  labels: {{- include "sewerlens.labels" (list . "load-master") | nindent 4 }}
spec:
  selector: {{- include "sewerlens.selector" (list . "load-master") | nindent 4 }}
  ports:
    - {name: locust, port: 5557}
{{- if .Values.networkPolicy.enabled }}
---
# Locust's master trusts whoever connects to it.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ $name }}-load
  labels: {{- include "sewerlens.labels" (list . "load-master") | nindent 4 }}
spec:
  podSelector:
    matchLabels: {{- include "sewerlens.selector" (list . "load-master") | nindent 6 }}
  ingress:
    - ports: [{port: 5557}]
      from:
        - podSelector:
            matchLabels: {{- include "sewerlens.selector" (list . "load-worker") | nindent 14 }}
{{- end }}
{{- end }}
