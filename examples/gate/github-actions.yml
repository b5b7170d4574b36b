# For a repository of Terraform code: gate each pull request's plan. The findings are in the run's summary.
# Set the variables ACCOUNT, PLAN_ROLE, and VIEWER_ROLE, which has idwarden-viewer in the home account.
name: idwarden gate
on: pull_request
permissions:
  contents: read
  id-token: write
concurrency: idwarden-gate-${{ github.ref }}
jobs:
  gate:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: hashicorp/setup-terraform@v3
        with:
          terraform_wrapper: false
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
      # Name your copy of idwarden, and the commit that you deployed.
      - uses: your-organization/idwarden@main
        with:
          plan: plan.json
          account: ${{ vars.ACCOUNT }}
