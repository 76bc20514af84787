"""tf.data pipelines. Importing this loads TensorFlow, so import it only for framework="tf"."""

from shardwright import installed

installed.require_extra("tensorflow", "framework='tf'")
