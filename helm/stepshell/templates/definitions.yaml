{{- /* The CRDs are templates, because Helm never upgrades what is in a crds/ folder. */ -}}
{{- if .Values.crds.install }}
{{- /* They are kept on uninstall, because deleting a CRD would delete users' objects. */}}
{{- $keep := dict
  "helm.sh/resource-policy" "keep"
  "argocd.argoproj.io/sync-options" "Prune=false,Delete=false"
}}
{{- /* The file opens with a separator, so the first piece is empty. */}}
{{- $documents := .Files.Get "files/crds.yaml" | splitList "---\n" | rest }}
{{- range $document := $documents }}
{{- $definition := fromYaml $document }}
{{- $_ := set $definition.metadata "annotations" $keep }}
---
{{ toYaml $definition }}
{{- end }}
{{- end }}
