"""tf.data pipelines. Importing this loads TensorFlow, so import it only for framework="tf"."""

import importlib.util

from shardwright.errors import UsageError

if not importlib.util.find_spec("tensorflow"):
    raise UsageError(
        "framework='tf' needs TensorFlow. Install it with `pip install 'shardwright[tensorflow]'`."
    )
