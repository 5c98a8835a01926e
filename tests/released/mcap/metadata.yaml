rosbag2_bagfile_information:
  compression_format: ''
  compression_mode: ''
  custom_data: null
  duration:
    nanoseconds: 6280000000
  files:
  - duration:
      nanoseconds: 6280000000
    message_count: 158
    path: mcap.mcap
    starting_time:
      nanoseconds_since_epoch: 0
  message_count: 158
  relative_file_paths:
  - mcap.mcap
  ros_distro: rosbags
  starting_time:
    nanoseconds_since_epoch: 0
  storage_identifier: mcap
  topics_with_message_count:
  - message_count: 158
    topic_metadata:
      name: /observation
      offered_qos_profiles: ''
      serialization_format: cdr
      type: plangan_ros/msg/Observation
      type_description_hash: 
        RIHS01_72328b2b682965955c98b098935d98eb6f14d12c4dfe76472cb1866d3a73ab3d
  version: 8
