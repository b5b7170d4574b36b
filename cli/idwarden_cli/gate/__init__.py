"""`idwarden gate`: what applying a Terraform plan would undo, break or fail at."""
