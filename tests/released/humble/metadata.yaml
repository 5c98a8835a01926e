rosbag2_bagfile_information:
  compression_format: ''
  compression_mode: ''
  duration:
    nanoseconds: 6280000000
  files:
  - duration:
      nanoseconds: 6280000000
    message_count: 158
    path: humble_0.db3
    starting_time:
      nanoseconds_since_epoch: 0
  message_count: 158
  relative_file_paths:
  - humble_0.db3
  starting_time:
    nanoseconds_since_epoch: 0
  storage_identifier: sqlite3
  topics_with_message_count:
  - message_count: 158
    topic_metadata:
      name: /observation
      offered_qos_profiles: ''
      serialization_format: cdr
      type: plangan_ros/msg/Observation
  version: 5
