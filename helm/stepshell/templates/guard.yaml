{{- /* No value goes in here: the operator compares it with the copy that it was built with. */ -}}
{{ .Files.Get "files/guard.yaml" }}
