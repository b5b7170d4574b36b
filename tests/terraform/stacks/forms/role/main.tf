# As public modules do it: a document that waits for a new provider, and variables that nobody sets.
variable "name" {}
variable "provider_arn" {}
variable "subject" {}
variable "policies" { default = {} }
variable "session" { default = null }

data "aws_iam_policy_document" "this" {
  count = 1
  dynamic "statement" {
    for_each = [var.subject]
    content {
      actions = ["sts:AssumeRoleWithWebIdentity"]
      principals {
        type        = "Federated"
        identifiers = [var.provider_arn]
      }
      condition {
        test     = "StringLike"
        variable = "token.actions.githubusercontent.com:sub"
        values   = [statement.value]
      }
    }
  }
}

resource "aws_iam_role" "this" {
  count                = 1
  name_prefix          = var.name
  max_session_duration = var.session
  assume_role_policy   = data.aws_iam_policy_document.this[0].json
}

resource "aws_iam_role_policy_attachment" "this" {
  for_each   = var.policies
  role       = aws_iam_role.this[0].name
  policy_arn = each.value
}
