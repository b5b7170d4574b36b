# For a repository of Terraform code: gate each pull request's plan, and say why in a comment.
# Set the variables IDWARDEN_GIT_URL, ACCOUNT, PLAN_ROLE, and VIEWER_ROLE, which has idwarden-viewer in the home account.
name: idwarden gate
on: pull_request
permissions:
  contents: read
  id-token: write
  pull-requests: write
concurrency: idwarden-gate-${{ github.ref }}
jobs:
  gate:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: hashicorp/setup-terraform@v3
        with:
          terraform_wrapper: false
      - run: pipx install "git+$IDWARDEN_GIT_URL@v0.3.0"
        env:
          IDWARDEN_GIT_URL: ${{ vars.IDWARDEN_GIT_URL }}
      - uses: aws-actions/configure-aws-credentials@v4
        with:
          aws-region: eu-west-1
          role-to-assume: ${{ vars.PLAN_ROLE }}
      # A plan can hold secrets, so it stays on the runner.
      - run: |
          terraform init -input=false
          terraform plan -input=false -out tfplan
          terraform show -json tfplan > plan.json
      - uses: aws-actions/configure-aws-credentials@v4
        with:
          aws-region: us-east-1 # idwarden's home region
          role-to-assume: ${{ vars.VIEWER_ROLE }}
          unset-current-credentials: true
      - run: |
          status=0
          idwarden gate plan.json --account "$ACCOUNT" --output markdown > gate.md || status=$?
          cat gate.md >> "$GITHUB_STEP_SUMMARY"
          if [ "$status" -eq 2 ]; then gh pr comment "$PULL_REQUEST" --body-file gate.md; fi
          exit "$status"
        env:
          ACCOUNT: ${{ vars.ACCOUNT }}
          GH_TOKEN: ${{ github.token }}
          PULL_REQUEST: ${{ github.event.pull_request.number }}
