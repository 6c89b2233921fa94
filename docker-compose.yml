# Runs, cell files and trials live in ./data. See docs/how-to/install.md.
x-cggt: &cggt
  build:
    context: .
    args: {LIBFRANKA: "${LIBFRANKA:-}"}
  # Each start builds, from the cache, so that it follows LIBFRANKA and the code. There is no
  # `image`: services that build one tag at once collide, and their own tags share every layer.
  pull_policy: build
  volumes: ["./data:/data"]
  init: true

# ROS stays on the host's loopback, and images cross by shared memory.
x-ros: &ros
  <<: *cggt
  network_mode: host
  ipc: host
  # Launch passes SIGINT on, and waits for the arm to stop. On SIGTERM it just goes.
  stop_signal: SIGINT
  stop_grace_period: 15s
  environment: &ros-environment
    ROS_AUTOMATIC_DISCOVERY_RANGE: LOCALHOST
    FASTRTPS_DEFAULT_PROFILES_FILE: /cggt/ros2_ws/src/cggt_robot/cggt_robot/fastdds.xml

services:
  train: &train
    <<: *cggt
    profiles: [train]
    command: [cggt, train, "${TASK:-Lift}"]

  train-gpu:
    <<: *train
    profiles: [gpu]
    deploy:
      resources:
        reservations:
          devices: [{driver: nvidia, count: 1, capabilities: [gpu]}]

  sim:
    <<: *ros
    profiles: [sim]
    command: [ros2, launch, cggt_bringup, sim.launch.py, "rviz:=false", "checkpoint:=${CHECKPOINT:-Lift}"]

  robot:
    <<: *ros
    profiles: [robot]
    command:
      - ros2
      - launch
      - cggt_bringup
      - real.launch.py
      - rviz:=false
      - checkpoint:=${CHECKPOINT:-Lift}
      # ros2 calls an empty value malformed. A space gets our own message.
      - "robot_ip:=${ROBOT_IP:- }"
    # All of /dev, so that a camera which is plugged in again is found again.
    # The rules open only video (81) and USB (189) devices.
    volumes: ["./data:/data", "/dev:/dev"]
    device_cgroup_rules: ["c 81:* rmw", "c 189:* rmw"]
    cap_add: [SYS_NICE]
    ulimits: {rtprio: 99, memlock: -1}

  rviz:
    <<: *ros
    profiles: [sim, robot]
    command: [rviz2, -d, /cggt/ros2_ws/src/cggt_bringup/config/cggt.rviz]
    volumes:
      - /tmp/.X11-unix:/tmp/.X11-unix:ro
      # The X server's cookie. It names the host, whose name the host's network gives us too.
      - type: bind
        source: ${XAUTHORITY:-/dev/null}
        target: /tmp/.Xauthority
        read_only: true
        bind: {create_host_path: false}
    environment:
      <<: *ros-environment
      DISPLAY: ${DISPLAY:-:0}
      XAUTHORITY: /tmp/.Xauthority
