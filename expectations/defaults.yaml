# Applies to every dataset. An entry passes over the features that it does not suit.
# To change one, name it in a suite of your own and give only what differs:
#
#   expectations:
#     - name: set_aside_limit
#       kwargs: {max_value: 10%}
format_version: 1
expectations:
  # What the build could not use.
  - name: no_empty_split
    description: Every split should have examples
    table: splits
    type: expect_column_values_to_be_between
    kwargs: {column: examples, min_value: 1}
    severity: critical

  - name: set_aside_limit
    description: Few examples should be set aside
    table: splits
    type: expect_column_values_to_be_between
    kwargs: {column: set_aside_share, max_value: 2%}
    severity: critical

  - name: nothing_set_aside
    description: No example should be set aside
    table: splits
    type: expect_column_values_to_be_between
    kwargs: {column: set_aside, max_value: 0}
    severity: warning

  - name: skip_limit
    description: Most files that look like examples should be used
    table: dataset
    type: expect_column_values_to_be_between
    kwargs: {column: skipped_examples_share, max_value: 33%}
    severity: critical
    when: whole

  - name: few_skipped
    description: Few inputs should be skipped
    table: dataset
    type: expect_column_values_to_be_between
    kwargs: {column: skipped_share, max_value: 25%}
    severity: warning
    when: whole

  - name: no_outside_files
    description: No file should come from outside the dataset's folder
    table: splits
    type: expect_column_values_to_be_between
    kwargs: {column: outside, max_value: 0}
    severity: critical

  - name: images_decode
    description: Every picture, sound and video should decode
    table: splits
    type: expect_column_values_to_be_between
    kwargs: {column: undecodable, max_value: 0}
    severity: critical

  # Equal content. Short texts and rows may be equal by chance, and such leaks only warn.
  - name: leak_limit
    description: Splits should barely overlap
    table: splits
    type: expect_column_values_to_be_between
    kwargs: {column: copied_share, max_value: 1%}
    severity: critical

  - name: no_leaks
    description: No example should be in two splits
    table: splits
    type: expect_column_values_to_be_between
    kwargs: {column: leaked, max_value: 0}
    severity: warning

  - name: no_duplicates
    description: No example should be twice in a split
    table: splits
    type: expect_column_values_to_be_between
    kwargs: {column: duplicates, max_value: 0}
    severity: warning

  - name: no_label_conflicts
    description: Equal examples should have equal labels
    table: splits
    type: expect_column_values_to_be_between
    kwargs: {column: conflicts, max_value: 0}
    severity: warning

  - name: no_near_duplicates
    description: No two pictures should be nearly the same
    table: splits
    type: expect_column_values_to_be_between
    kwargs: {column: near_duplicates, max_value: 0}
    severity: warning

  - name: no_blank_texts
    description: No text should be blank
    table: splits
    type: expect_column_values_to_be_between
    kwargs: {column: blank_texts, max_value: 0}
    severity: warning

  # Pictures, sound and video. A few poor ones warn. Many with nothing in them block.
  - name: blank_picture_limit
    description: Few examples should have only blank pictures
    table: splits
    type: expect_column_values_to_be_between
    kwargs: {column: only_blank_share, max_value: 10%}
    severity: critical

  - name: blank_video_limit
    description: Few examples should have only blank video
    table: splits
    type: expect_column_values_to_be_between
    kwargs: {column: only_blank_video_share, max_value: 10%}
    severity: critical

  - name: silence_limit
    description: Few examples should have only silence
    table: splits
    type: expect_column_values_to_be_between
    kwargs: {column: only_silent_share, max_value: 10%}
    severity: critical

  - name: no_blank_pictures
    description: No picture should be blank
    table: splits
    type: expect_column_values_to_be_between
    kwargs: {column: blank_pictures, max_value: 0}
    severity: warning

  - name: no_dark_pictures
    description: No picture should be dark
    table: splits
    type: expect_column_values_to_be_between
    kwargs: {column: dark, max_value: 0}
    severity: warning

  - name: no_washed_out_pictures
    description: No picture should be washed out
    table: splits
    type: expect_column_values_to_be_between
    kwargs: {column: washed_out, max_value: 0}
    severity: warning

  - name: no_blurred_pictures
    description: No picture should be blurred
    table: splits
    type: expect_column_values_to_be_between
    kwargs: {column: blurred, max_value: 0}
    severity: warning

  - name: no_tiny_pictures
    description: No picture should be tiny
    table: splits
    type: expect_column_values_to_be_between
    kwargs: {column: tiny, max_value: 0}
    severity: warning

  - name: no_odd_shaped_pictures
    description: No picture should have an odd shape
    table: splits
    type: expect_column_values_to_be_between
    kwargs: {column: odd_shaped, max_value: 0}
    severity: warning

  - name: no_silent_sound
    description: No recording should be silent
    table: splits
    type: expect_column_values_to_be_between
    kwargs: {column: silent, max_value: 0}
    severity: warning

  - name: no_clipped_sound
    description: No recording should be clipped
    table: splits
    type: expect_column_values_to_be_between
    kwargs: {column: clipped, max_value: 0}
    severity: warning

  - name: no_blank_videos
    description: No video should be blank
    table: splits
    type: expect_column_values_to_be_between
    kwargs: {column: blank_videos, max_value: 0}
    severity: warning

  # Episodes in RLDS.
  - name: finite_actions
    description: Every action should be finite
    table: splits
    type: expect_column_values_to_be_between
    kwargs: {column: non_finite_actions, max_value: 0}
    severity: critical

  - name: no_blank_cameras
    description: No camera should be blank for most of an episode
    table: splits
    type: expect_column_values_to_be_between
    kwargs: {column: blank_cameras, max_value: 0}
    severity: critical

  - name: no_stuck_cameras
    description: No camera should be frozen for a whole episode
    table: splits
    type: expect_column_values_to_be_between
    kwargs: {column: stuck_cameras, max_value: 0}
    severity: critical

  - name: idle_episode_limit
    description: Few episodes should have an action that never changes
    table: splits
    type: expect_column_values_to_be_between
    kwargs: {column: idle_episodes_share, max_value: 10%}
    severity: critical

  - name: no_frozen_cameras
    description: No camera should freeze while the robot moves
    table: splits
    type: expect_column_values_to_be_between
    kwargs: {column: frozen_cameras, max_value: 0}
    severity: warning

  - name: no_unused_cameras
    description: No camera should be all zeros in every episode
    table: dataset
    type: expect_column_values_to_be_between
    kwargs: {column: unused_cameras, max_value: 0}
    severity: warning

  - name: no_constant_actions
    description: The action should change in every episode
    table: splits
    type: expect_column_values_to_be_between
    kwargs: {column: constant_actions, max_value: 0}
    severity: warning

  - name: no_time_gaps
    description: Steps should follow each other evenly
    table: splits
    type: expect_column_values_to_be_between
    kwargs: {column: time_gaps, max_value: 0}
    severity: warning

  - name: no_short_episodes
    description: No episode should be very short
    table: splits
    type: expect_column_values_to_be_between
    kwargs: {column: short_episodes, max_value: 0}
    severity: warning

  - name: no_empty_instructions
    description: Every episode should have an instruction
    table: splits
    type: expect_column_values_to_be_between
    kwargs: {column: empty_instructions, max_value: 0}
    severity: warning

  - name: no_wrong_flags
    description: The first and the last step should be marked, and no other
    table: splits
    type: expect_column_values_to_be_between
    kwargs: {column: wrong_flags, max_value: 0}
    severity: warning

  # Floating-point features.
  - name: no_blank_arrays
    description: No array should be all NaN or infinite
    table: features
    type: expect_column_values_to_be_between
    kwargs: {column: blank, max_value: 0}
    severity: critical

  - name: finite_values
    description: Values should be finite
    table: features
    type: expect_column_values_to_be_between
    kwargs: {column: non_finite, max_value: 0}
    severity: warning

  # Class labels.
  - name: valid_labels
    description: Every label should be one of the classes
    table: features
    type: expect_column_values_to_be_between
    kwargs: {column: invalid_labels, max_value: 0}
    severity: critical

  - name: every_class_occurs
    description: Every class should have examples
    table: features
    type: expect_column_values_to_be_between
    kwargs: {column: absent_classes, max_value: 0}
    severity: warning
    when: whole

  - name: several_classes
    description: A dataset for classification should have more than one class
    table: dataset
    type: expect_column_values_to_be_between
    kwargs: {column: one_class_labels, max_value: 0}
    severity: critical
    when: whole

  - name: splits_alike
    description: Splits should have similar labels
    table: features
    type: expect_column_values_to_be_between
    kwargs: {column: label_shift, max_value: 5%}
    severity: warning

  # Boxes.
  - name: bad_box_limit
    description: Nearly all boxes should be usable
    table: features
    type: expect_column_values_to_be_between
    kwargs: {column: unusable_boxes_share, max_value: 2%}
    severity: critical

  - name: no_bad_boxes
    description: Every box should have an area, inside its picture
    table: features
    type: expect_column_values_to_be_between
    kwargs: {column: bad_boxes, max_value: 0}
    severity: warning

  - name: no_tiny_boxes
    description: No box should be too small to show anything
    table: features
    type: expect_column_values_to_be_between
    kwargs: {column: tiny_boxes, max_value: 0}
    severity: warning

  - name: no_repeated_boxes
    description: No box should be twice in a picture
    table: features
    type: expect_column_values_to_be_between
    kwargs: {column: repeated_boxes, max_value: 0}
    severity: warning

  - name: few_dropped_boxes
    description: Few objects should be dropped for their boxes
    table: features
    type: expect_column_values_to_be_between
    kwargs: {column: dropped_boxes_share, max_value: 1%}
    severity: warning

  # Masks.
  - name: valid_masks
    description: Every number in a mask should be one of the classes
    table: features
    type: expect_column_values_to_be_between
    kwargs: {column: invalid_masks, max_value: 0}
    severity: critical

  - name: misfit_mask_limit
    description: Nearly all masks should have the size of their picture
    table: features
    type: expect_column_values_to_be_between
    kwargs: {column: misfit_masks_share, max_value: 2%}
    severity: critical

  - name: no_misfit_masks
    description: Every mask should have the size of its picture
    table: features
    type: expect_column_values_to_be_between
    kwargs: {column: misfit_masks, max_value: 0}
    severity: warning

  - name: masks_are_drawn
    description: Not every mask should be empty
    table: dataset
    type: expect_column_values_to_be_between
    kwargs: {column: undrawn_masks, max_value: 0}
    severity: critical
    when: whole

  - name: no_empty_masks
    description: No mask should be empty
    table: features
    type: expect_column_values_to_be_between
    kwargs: {column: empty_masks, max_value: 0}
    severity: warning

  - name: every_mask_class_occurs
    description: Every class of the masks should have pixels
    table: features
    type: expect_column_values_to_be_between
    kwargs: {column: absent_mask_classes, max_value: 0}
    severity: warning
    when: whole

  # Drift from the last published version.
  - name: no_lost_split
    description: Every published split should remain
    table: dataset
    type: expect_column_values_to_be_between
    kwargs: {column: lost_splits, max_value: 0}
    severity: critical

  - name: no_lost_class
    description: Every published class should still have examples
    table: dataset
    type: expect_column_values_to_be_between
    kwargs: {column: lost_classes, max_value: 0}
    severity: critical

  - name: same_class_numbers
    description: Published classes should keep their numbers
    table: dataset
    type: expect_column_values_to_be_between
    kwargs: {column: renumbered_classes, max_value: 0}
    severity: critical

  - name: loss_limit
    description: No split should lose more than a fifth of its published examples
    table: splits
    type: expect_column_values_to_be_between
    kwargs: {column: lost_share, max_value: 20%}
    severity: critical

  - name: no_train_in_evaluation
    description: Evaluation splits should have no examples that were in train
    table: splits
    type: expect_column_values_to_be_between
    kwargs: {column: were_in_train, max_value: 0}
    severity: critical

  - name: same_schema
    description: Features and splits should be as last published
    table: dataset
    type: expect_column_values_to_be_between
    kwargs: {column: schema_changes, max_value: 0}
    severity: warning

  - name: few_removed
    description: Nearly all published examples should remain
    table: splits
    type: expect_column_values_to_be_between
    kwargs: {column: lost_share, max_value: 5%}
    severity: warning

  - name: stable_labels
    description: Labels should be distributed as last published
    table: features
    type: expect_column_values_to_be_between
    kwargs: {column: label_drift, max_value: 5%}
    severity: warning

  - name: stable_sizes
    description: Sizes should be distributed as last published
    table: splits
    type: expect_column_values_to_be_between
    kwargs: {column: size_drift, max_value: 20%}
    severity: warning
