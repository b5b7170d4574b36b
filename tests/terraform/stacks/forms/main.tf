# Each form in which a plan hides a value. The defaults are sound, and each variable spoils one form.
variable "subject" { default = "repo:example/web:*" }
variable "role_policy" { default = "s3:GetObject" }
variable "set_policy" { default = "ViewOnlyAccess" }
variable "minimum_length" { default = 16 }
variable "leaked" { default = "BLOCK" }
variable "closed" { default = true }
variable "lifetime" { default = null }
variable "computed_url" { default = false }
variable "encoded" { default = false }
variable "hidden_url" {
  default   = "https://hush.example.com/in"
  sensitive = true
}

resource "aws_iam_openid_connect_provider" "github" {
  url            = "https://token.actions.githubusercontent.com"
  client_id_list = ["sts.amazonaws.com"]
}

data "aws_iam_policy_document" "rights" {
  statement {
    actions   = [var.role_policy]
    resources = var.role_policy == "*" ? ["*"] : [aws_cognito_user_pool.staff.arn]
  }
}

resource "aws_iam_policy" "rights" {
  name   = "rights"
  policy = data.aws_iam_policy_document.rights.json
}

module "role" {
  source       = "./role"
  for_each     = { web = var.subject, data = "repo:example/data:*" }
  name         = each.key
  provider_arn = aws_iam_openid_connect_provider.github.arn
  subject      = each.value
  policies     = { own = aws_iam_policy.rights.arn }
}

resource "aws_iam_role" "encoded" {
  count = var.encoded ? 1 : 0
  name  = "encoded"
  assume_role_policy = jsonencode({
    Statement = [{
      Effect    = "Allow"
      Action    = "sts:AssumeRoleWithWebIdentity"
      Principal = { Federated = aws_iam_openid_connect_provider.github.arn }
    }]
  })
}

resource "aws_cognito_user_pool" "staff" {
  name = "staff"
  password_policy {
    minimum_length    = var.minimum_length
    require_lowercase = true
    require_uppercase = true
    require_numbers   = true
    require_symbols   = true
  }
  user_pool_add_ons {
    advanced_security_mode = "ENFORCED"
  }
  dynamic "admin_create_user_config" {
    for_each = var.closed ? [1] : []
    content {
      allow_admin_create_user_only = true
    }
  }
}

resource "aws_cognito_risk_configuration" "staff" {
  user_pool_id = aws_cognito_user_pool.staff.id
  compromised_credentials_risk_configuration {
    actions {
      event_action = var.leaked
    }
  }
}

resource "aws_cognito_user_pool_client" "web" {
  name                  = "web"
  user_pool_id          = aws_cognito_user_pool.staff.id
  access_token_validity = var.lifetime
  callback_urls         = [var.computed_url ? "https://${aws_cognito_user_pool.staff.endpoint}" : "https://app.example.com"]
}

resource "aws_cognito_user_pool_client" "hidden" {
  name          = "hidden"
  user_pool_id  = aws_cognito_user_pool.staff.id
  callback_urls = [var.hidden_url]
}

data "aws_ssoadmin_instances" "this" {}

locals {
  instance    = tolist(data.aws_ssoadmin_instances.this.arns)[0]
  attachments = { "a.one" = { set = "a", policy = var.set_policy }, "b.one" = { set = "b", policy = "SecurityAudit" } }
}

resource "aws_ssoadmin_permission_set" "this" {
  for_each     = toset(["a", "b"])
  name         = each.key
  instance_arn = local.instance
}

resource "aws_ssoadmin_managed_policy_attachment" "this" {
  for_each           = local.attachments
  instance_arn       = local.instance
  permission_set_arn = aws_ssoadmin_permission_set.this[each.value.set].arn
  managed_policy_arn = "arn:aws:iam::aws:policy/${each.value.policy}"
}
