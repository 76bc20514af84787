# ImageNet 2012, on top of defaults.yaml.
# The counts are those in the readme of the ILSVRC2012 development kit.
format_version: 1
expectations:
  - name: train_count
    description: The train split should have its official size
    table: splits
    split: train
    type: expect_column_values_to_be_between
    kwargs: {column: examples, min_value: 1_281_167, max_value: 1_281_167}
    when: official

  - name: validation_count
    description: The validation split should have its official size
    table: splits
    split: validation
    type: expect_column_values_to_be_between
    kwargs: {column: examples, min_value: 50_000, max_value: 50_000}
    when: official

  - name: test_count
    description: The test split should have its official size
    table: splits
    split: test
    type: expect_column_values_to_be_between
    kwargs: {column: examples, min_value: 100_000, max_value: 100_000}
    when: official
    optional: true

  - name: train_classes
    description: Each class should have its official size in train
    table: classes
    split: train
    type: expect_column_values_to_be_between
    kwargs: {column: examples, min_value: 732, max_value: 1_300}
    when: official

  - name: validation_classes
    description: Each class should have its official size in validation
    table: classes
    split: validation
    type: expect_column_values_to_be_between
    kwargs: {column: examples, min_value: 50, max_value: 50}
    when: official

  - name: labelled
    description: Training and validation images should have a label
    type: expect_column_values_to_be_between
    kwargs: {column: "label:label", min_value: 0, max_value: 999}
    split: [train, validation]
    optional: true

  # Validation and test files are stored as they are, as TFDS stores them.
  - name: image_format
    split: train
    optional: true
    description: Images should be JPEG
    type: expect_column_values_to_be_in_set
    kwargs: {column: "image:format", value_set: [jpeg]}
    when: official

  - name: image_mode
    split: train
    optional: true
    description: Images should be RGB or greyscale
    type: expect_column_values_to_be_in_set
    kwargs: {column: "image:mode", value_set: [RGB, L]}
    when: official

  # The official splits share images, and published results rest on them as they are.
  - name: leak_limit
    severity: warning
