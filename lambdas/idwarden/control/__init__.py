"""What people may ask of a deployment: commands through the control function, and reads through the relay."""
