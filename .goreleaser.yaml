version: 2
project_name: relay

builds:
  - main: ./cmd/relay
    env: [CGO_ENABLED=0]
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    ldflags: ["-s -w -X relay/internal/version.release={{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - files:
      - README.md
      - SECURITY.md
      - docs/*
      - examples/service/*
    format_overrides:
      - { goos: windows, formats: [zip] }

nfpms:
  - formats: [deb]
    description: Publish a local command to teammates and their agents
    maintainer: The relay project
    section: utils
    contents:
      - { src: README.md, dst: /usr/share/doc/relay/README.md }
      - { src: SECURITY.md, dst: /usr/share/doc/relay/SECURITY.md }
      - { src: docs, dst: /usr/share/doc/relay/docs, type: tree }
      - { src: examples/service, dst: /usr/share/doc/relay/examples/service, type: tree }

checksum:
  name_template: checksums.txt

# At a tag, its version. Past one, the commit too. With none, that of internal/version.
snapshot:
  version_template: >-
    {{ if eq .Tag "v0.0.0" }}0.2.0{{ else }}{{ .Version }}{{ if ne .Summary .Tag }}+{{ .ShortCommit }}{{ end }}{{ end }}
