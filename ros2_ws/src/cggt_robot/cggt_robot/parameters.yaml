# The nodes' defaults. Copy this file, change it, and launch with parameters:=FILE.
# Limits of speed, force and space are in the cell file.
/**/cggt_arm:
  ros__parameters:
    stale_seconds: 0.15    # Silence from the policy, the watchdog, the arm or a joystick before a hold.
    max_frame_age: 0.15    # An action that answers an older frame is a fault.
    episode_seconds: 25.0  # Without this line, Pick has 60.
/**/cggt_depth:
  ros__parameters:
    spatial: true
    temporal: true
    hole_filling: true
/**/cggt_policy:
  ros__parameters:
    device: cpu
