{{/* Values that the schema allows one by one, but that would fail or be unsafe together. */}}
{{- with .Values }}
{{- if not .image.repository }}
{{- fail "set image.repository to where you pushed the image of helm/Dockerfile" }}
{{- end }}
{{- $names := list }}
{{- range .models }}
{{- if has .name $names }}
{{- fail (printf "two models are called %s" .name) }}
{{- end }}
{{- $names = append $names .name }}
{{- if and (include "sewerlens.bundleFolder" .) (not .modelId) }}
{{- fail (printf "model %s needs the modelId from its manifest.json, so that a rollback serves the same model" .name) }}
{{- end }}
{{- if and (include "sewerlens.bundleFolder" .) (not $.Values.bundles.volume) }}
{{- fail (printf "model %s needs bundles.volume" .name) }}
{{- end }}
{{- end }}
{{- if and .archive.enabled (not .archive.claim) }}
{{- fail "archive needs a claim, with the videos on it" }}
{{- end }}
{{- range .archive.modelNames }}
{{- if not (has . $names) }}
{{- fail (printf "archive.modelNames has %s, which is not among the models" .) }}
{{- end }}
{{- end }}
{{- if and (eq .target "cpu") (or (eq .precision "fp16") .cudaGraphs) }}
{{- fail "fp16 and cudaGraphs need target: tensorrt" }}
{{- end }}
{{- if and .tls.mutual (not (and .tls.secret .tls.clientSecret)) }}
{{- fail "tls.mutual needs tls.secret and tls.clientSecret" }}
{{- end }}
{{- if and .loadBalancer.enabled (not .tls.secret) }}
{{- fail "loadBalancer needs tls.secret, or the key and the frames would travel in the clear" }}
{{- end }}
{{- if and .loadBalancer.enabled (not .loadBalancer.sourceRanges) }}
{{- fail "loadBalancer needs sourceRanges, the addresses that may call" }}
{{- end }}
{{- if and .autoscaling.enabled (not .monitoring.enabled) }}
{{- fail "autoscaling needs monitoring.enabled, for the metrics that it reads" }}
{{- end }}
{{- if gt (int .autoscaling.minReplicas) (int .autoscaling.maxReplicas) }}
{{- fail "autoscaling.minReplicas is above maxReplicas" }}
{{- end }}
{{- end }}
