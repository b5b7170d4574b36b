name: idwarden gate
description: Fail a Terraform plan that would undo a fix, break a rule or open a role. It needs the idwarden-viewer policy.
inputs:
  plan:
    description: What `terraform show -json` prints of the plan
    required: true
  account:
    description: The account that the plan is for, where the plan does not say
  sarif:
    description: A file to which the findings are also written as SARIF
runs:
  using: composite
  steps:
    - shell: bash
      run: |
        python3 -m venv "$RUNNER_TEMP/idwarden"
        "$RUNNER_TEMP/idwarden/bin/pip" install --quiet --constraint "$GITHUB_ACTION_PATH/constraints.txt" "$GITHUB_ACTION_PATH"
    - shell: bash
      env:
        PLAN: ${{ inputs.plan }}
        ACCOUNT: ${{ inputs.account }}
        SARIF: ${{ inputs.sarif }}
      run: |
        gate() { "$RUNNER_TEMP/idwarden/bin/idwarden" gate "$PLAN" ${ACCOUNT:+--account "$ACCOUNT"} --output "$1"; }
        if [ -n "$SARIF" ]; then gate sarif > "$SARIF" || true; fi
        gate markdown | tee -a "$GITHUB_STEP_SUMMARY"
