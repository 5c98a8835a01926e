# The parameters that are not an arm's, at their defaults, for any launch file's `params_file`.
# `model` and `task` are left out, because each launch file has its own.
/**:
  ros__parameters:
    seed: 0
    cell: ""

    # planner_server
    device: cpu
    autostart: true
    start_timeout: 5.0
    observation_timeout: 1.0

    # repetition_executor
    memory: ""
    routes: ""
    planner_timeout: 8.0

    # calibrate
    out: ""

    # sim_bridge
    world: ""
    lockstep: false
    viewer: false
    publish_clock: true
