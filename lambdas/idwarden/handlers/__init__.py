"""The Lambda functions. Each parses its input and delegates."""

import gc

# Importing and loading botocore's models make many objects and no garbage, so frequent collections only cost time.
gc.set_threshold(50_000)
