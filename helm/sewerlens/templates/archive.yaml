{{- if .Values.archive.enabled }}
{{- $archive := .Values.archive }}
{{- $name := include "sewerlens.archiveName" . }}
{{- $address := printf "tls://%s:8786" $name }}
{{- /* Dask's pages have no password, so only `kubectl port-forward` reaches them. */}}
{{- $scheduler := list "dask" "scheduler" "--protocol=tls" "--dashboard-address=127.0.0.1:8787" }}
{{- /* Dask's own limit would be the pod's divided by the node's cores. */}}
{{- $worker := list "dask" "worker" $address
  (printf "--nthreads=%d" (int $archive.surveysPerWorker))
  "--memory-limit=0" "--no-dashboard" "--dashboard-address=127.0.0.1:0"
}}
{{- $run := concat (list "sewerlens" "inspect") $archive.videos (list
  (printf "--out=%s" $archive.reports)
  (printf "--scheduler=%s" $address)
  (printf "--server=%s" (include "sewerlens.address" .))
) }}
{{- range $archive.modelNames | default (list (first .Values.models).name) }}
{{- $run = append $run (printf "--model-name=%s" .) }}
{{- end }}
{{- range $role, $command := dict "scheduler" $scheduler "worker" $worker }}
{{- $component := list $ (printf "archive-%s" $role) }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}-{{ $role }}
  labels: {{- include "sewerlens.labels" $component | nindent 4 }}
spec:
  replicas: {{ ternary 1 $archive.workers (eq $role "scheduler") }}
  # Two schedulers would split the workers, and two versions of a worker would stop the run.
  strategy: {type: Recreate}
  selector:
    matchLabels: {{- include "sewerlens.selector" $component | nindent 6 }}
  template: {{- include "sewerlens.archivePod" (list $ $role $command) | nindent 4 }}
---
{{- end }}
apiVersion: batch/v1
kind: Job
metadata:
  # A Job cannot be changed, so each revision has its own, which carries on.
  name: {{ $name }}-{{ .Release.Revision }}
  labels: {{- include "sewerlens.labels" (list . "archive-run") | nindent 4 }}
spec:
  backoffLimit: {{ $archive.restarts }}
  podFailurePolicy:
    rules:
      - action: Ignore
        onPodConditions: [{type: DisruptionTarget, status: "True"}]
      # A wrong call stays wrong.
      - action: FailJob
        onExitCodes: {containerName: run, operator: In, values: [2]}
  template: {{- include "sewerlens.archivePod" (list . "run" (concat $run $archive.extraArgs)) | nindent 4 }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  labels: {{- include "sewerlens.labels" (list . "archive-scheduler") | nindent 4 }}
spec:
  selector: {{- include "sewerlens.selector" (list . "archive-scheduler") | nindent 4 }}
  ports:
    - {name: dask, port: 8786}
---
# Dask's scheduler and workers run any code that they are sent, so this cannot be turned off.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ $name }}
  labels: {{- include "sewerlens.labels" (list . "archive-scheduler") | nindent 4 }}
spec:
  podSelector: {{- include "sewerlens.archivePods" . | nindent 4 }}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector: {{- include "sewerlens.archivePods" . | nindent 12 }}
{{- if not $archive.tlsSecret }}
---
# Some networks do not enforce a policy, so Dask also admits only this certificate.
apiVersion: v1
kind: Secret
metadata:
  name: {{ $name }}
  labels: {{- include "sewerlens.labels" (list . "archive-scheduler") | nindent 4 }}
data:
  {{- with (lookup "v1" "Secret" .Release.Namespace $name).data }}
  {{- toYaml . | nindent 2 }}
  {{- else }}
  {{- $authority := genCA (printf "%s authority" $name) 3650 }}
  {{- $signed := genSignedCert $name nil nil 3650 $authority }}
  ca.crt: {{ b64enc $authority.Cert }}
  tls.crt: {{ b64enc $signed.Cert }}
  tls.key: {{ b64enc $signed.Key }}
  {{- end }}
{{- end }}
{{- end }}
