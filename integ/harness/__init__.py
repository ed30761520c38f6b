"""What the scenarios play on: an account, real or emulated, and stacks that the binary deploys there."""
