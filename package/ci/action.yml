name: aproc
description: Check a library of Agent Processes documents, and fail a change that loses a gate.

inputs:
  paths:
    description: Files and folders, one to a line.
    default: .
  base:
    description: The commit to compare with. Empty turns the comparison off.
    default: ${{ github.event.pull_request.base.sha || github.event.merge_group.base_sha }}
  allow:
    description: Kinds of change that were meant, parted by commas, as for `aproc diff --allow`.
    default: ""
  format:
    description: Whether to fail on a document that `aproc fmt` would change.
    default: "false"
  sarif:
    description: A file to write SARIF to, for `github/codeql-action/upload-sarif`.
    default: ""

runs:
  using: composite
  steps:
    - id: source
      shell: bash
      run: echo "digest=$("$GITHUB_ACTION_PATH/install.sh" --digest)" >> "$GITHUB_OUTPUT"
    - uses: actions/cache@v4
      with:
        path: ${{ runner.temp }}/aproc
        key: aproc-${{ runner.os }}-${{ runner.arch }}-${{ steps.source.outputs.digest }}
    - shell: bash
      run: |
        "$GITHUB_ACTION_PATH/install.sh" "$RUNNER_TEMP/aproc"
        echo "$RUNNER_TEMP/aproc/bin" >> "$GITHUB_PATH"
    - shell: bash
      run: '"$GITHUB_ACTION_PATH/check.sh"'
      env:
        INPUT_PATHS: ${{ inputs.paths }}
        INPUT_BASE: ${{ inputs.base }}
        INPUT_ALLOW: ${{ inputs.allow }}
        INPUT_FORMAT: ${{ inputs.format }}
        INPUT_SARIF: ${{ inputs.sarif }}
