name: ros

on: [push, pull_request]

jobs:
  official-image:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        distro: [jazzy, kilted, humble]
    container: ros:${{ matrix.distro }}-ros-base
    defaults:
      run:
        shell: bash
    env:
      ROS_AUTOMATIC_DISCOVERY_RANGE: LOCALHOST
      ROS_DOMAIN_ID: 42
    steps:
      - uses: actions/checkout@v4
        with:
          path: src/plangan_ros

      - name: Set up and build
        run: |
          apt-get update
          apt-get install -y python3-venv libegl1 libgl1 libgl1-mesa-dri libglib2.0-0 \
            ros-${{ matrix.distro }}-{control-msgs,tf2-msgs}
          source "/opt/ros/${{ matrix.distro }}/setup.bash"
          make -C src/plangan_ros setup EXTRAS="sim train pusht sweep dev"
          colcon build

      - name: colcon test
        run: |
          source install/setup.bash
          colcon test --event-handlers console_direct+ --return-code-on-test-failure
          colcon test-result --verbose

      - name: ros2 launch, and a goal from the command line
        run: |
          source install/setup.bash
          set -m  # or a background job ignores SIGINT
          ros2 launch plangan_ros fetch_push.launch.py > launch.log &
          launch=$!
          timeout 120 ros2 action send_goal /reach_goal plangan_ros/action/ReachGoal \
            "{target: {x: 1.4, y: 0.8}}" | tee goal.log
          kill -INT -- "-$launch"
          wait "$launch"
          cat launch.log
          grep -q "status: SUCCEEDED" goal.log
          test "$(grep -c 'finished cleanly' launch.log)" = 3

  trajectory-controller:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        distro: [jazzy, humble]
    container: ros:${{ matrix.distro }}-ros-base
    defaults:
      run:
        shell: bash
    env:
      ROS_AUTOMATIC_DISCOVERY_RANGE: LOCALHOST
      ROS_DOMAIN_ID: 42
    steps:
      - uses: actions/checkout@v4
        with:
          path: src/plangan_ros

      - name: Set up and build
        run: |
          apt-get update
          apt-get upgrade -y  # new ros2_control packages may not load beside the image's older libraries
          apt-get install -y python3-venv libegl1 libgl1 libgl1-mesa-dri libglib2.0-0 \
            ros-${{ matrix.distro }}-{ros2-control,ros2-controllers,robot-state-publisher}
          source "/opt/ros/${{ matrix.distro }}/setup.bash"
          make -C src/plangan_ros setup EXTRAS=sim
          colcon build

      - name: The bridge drives joint_trajectory_controller on a mock UR5e
        run: |
          source install/setup.bash
          repo=$PWD/src/plangan_ros
          sed 's/^arm: panda$/arm: ur5e/' "$repo/plangan_core/cell/cells/panda_t.yaml" > ur5e_t.yaml
          ros2 launch "$repo/.github/mock_arm/arm.launch.py" > arm.log 2>&1 &
          ros2 launch plangan_ros cell.launch.py model:=panda_t cell:="$PWD/ur5e_t.yaml" simulated:=false \
            params_file:="$repo/config/arms/ur.yaml" > cell.log 2>&1 &
          python3 "$repo/.github/mock_arm/check.py"
          # The controller logs each trajectory that it rejects as an error.
          grep -F '[scaled_joint_trajectory_controller]' arm.log > controller.log
          if grep -F '[ERROR]' controller.log; then exit 1; fi

      - name: Logs
        if: always()
        run: cat arm.log cell.log || true

  oldest-runtime:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.10"
      - name: Every shipped model runs on the oldest libraries allowed
        run: |
          pip install ".[cpu]" onnxruntime==1.18.0 numpy==1.23.5
          for model in plangan_core/models/*.onnx; do
            python -c "
          import sys
          from plangan_core import Planner
          planner = Planner.load(sys.argv[1])
          print(planner.act([0.5] * planner.task.observation_dim, planner.task.workspace.low))
          " "$model"
          done
