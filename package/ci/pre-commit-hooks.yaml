# pre-commit reads this through a link at the root of the repository.
# A change to one file can break another, so `check` and `diff` take the whole library.
- id: aproc-check
  name: aproc check
  entry: aproc check
  language: rust
  files: &documents (?i)\.(process|process\.txt|test\.txt|md|markdown)$|(^|/)aproc(\.toml|-baseline\.json)$
  pass_filenames: false
- id: aproc-fmt
  name: aproc fmt
  entry: aproc fmt
  language: rust
  files: *documents
  pass_filenames: false
- id: aproc-diff
  name: aproc diff
  entry: aproc diff --base HEAD
  language: rust
  # pre-commit does not list a deleted file, and deleting a process loses its gates.
  always_run: true
  pass_filenames: false
