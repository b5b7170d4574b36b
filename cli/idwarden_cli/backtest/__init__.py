"""`idwarden backtest`: what a team's own CloudTrail logs say, without a deployment."""
