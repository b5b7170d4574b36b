# For the server's repos.yaml. Install idwarden on the server, and give it an AWS profile named idwarden,
# with the home region and a role that has idwarden-viewer. Atlantis puts the gate's output in its comment.
repos:
  - id: /.*/
    workflow: gated
workflows:
  gated:
    plan:
      steps:
        - init
        - plan
        - show
        - run: idwarden --profile idwarden gate "$SHOWFILE"
    apply:
      steps:
        # A responder may have acted since the plan.
        - run: idwarden --profile idwarden gate "$SHOWFILE"
        - apply
