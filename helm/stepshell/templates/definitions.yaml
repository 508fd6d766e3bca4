{{- /* Templates, not crds/, because Helm never upgrades that folder. Deleting a CRD would delete users' objects. */ -}}
{{- if .Values.crds.install }}
{{- range splitList "---\n" (.Files.Get "files/crds.yaml") | rest }}
{{- $definition := fromYaml . }}
{{- $_ := set $definition.metadata "annotations" (dict "helm.sh/resource-policy" "keep" "argocd.argoproj.io/sync-options" "Prune=false,Delete=false") }}
---
{{ toYaml $definition }}
{{- end }}
{{- end }}
