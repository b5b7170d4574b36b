# For a team's repository: plan on a pull request, apply on merge. Set the variables IDWARDEN_GIT_URL,
# IDWARDEN_COMMIT, AUDITOR_ROLE and TEAM_ROLE, which is among the `roles` of your Team. Let that role trust the main branch only.
name: idwarden
on:
  pull_request:
  push:
    branches: [main]
permissions:
  contents: read
  id-token: write
concurrency: idwarden-${{ github.ref }}
jobs:
  config:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - run: pipx install "git+$IDWARDEN_GIT_URL@$IDWARDEN_COMMIT"
        env:
          IDWARDEN_GIT_URL: ${{ vars.IDWARDEN_GIT_URL }}
          IDWARDEN_COMMIT: ${{ vars.IDWARDEN_COMMIT }} # the one that you deployed
      - run: idwarden validate config/
      - uses: aws-actions/configure-aws-credentials@v4
        with:
          aws-region: us-east-1
          role-to-assume: ${{ github.event_name == 'push' && vars.TEAM_ROLE || vars.AUDITOR_ROLE }}
      # Status 2 only says that there are changes.
      - if: github.event_name == 'pull_request'
        run: idwarden plan config/ --source "$GITHUB_REPOSITORY" --prune || [ $? -eq 2 ]
      - if: github.event_name == 'push'
        run: idwarden apply config/ --source "$GITHUB_REPOSITORY" --prune --yes --commit "$GITHUB_SHA"
