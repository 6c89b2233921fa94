import numpy as np
import pytest
from geometry_msgs.msg import PoseStamped
from sensor_msgs.msg import CameraInfo, Image

from cggt_robot import messages, names
from cggt_robot.client.graph_client import GraphClient
from cggt_robot.client.observer import Observer
from cggt_sim.processes import private_domain
from policy_core import CggtError
from policy_core.geometry.camera import D435I_COLOUR
from policy_core.geometry.pose import Pose


def test_a_paused_link_is_waited_for_and_a_pose_from_before_it_is_not_used():
    arm, said, header = {"x": None, "next": 0.4}, [], messages.header(0)
    with GraphClient(domain=private_domain()) as client:
        sent = [
            (client.node.create_publisher(kind, topic, 5), message)
            for kind, topic, message in (
                (Image, names.COLOUR, messages.image(np.zeros((4, 4, 3), "u1"), header)),
                (Image, names.RAW_DEPTH, messages.image(np.full((4, 4), 800, "u2"), header)),
                (CameraInfo, names.COLOUR_INFO, messages.camera_info(D435I_COLOUR, header)),
            )
        ]
        poses = client.node.create_publisher(PoseStamped, names.EE_POSE, 5)

        def publish():
            for publisher, message in sent:
                publisher.publish(message)
            if arm["x"] is not None:
                poses.publish(messages.pose_stamped(Pose(np.array([arm["x"], 0, 0.3])), 0))

        def resume(words):
            said.append(words)
            arm["x"] = arm["next"]

        client.node.create_timer(0.03, publish)
        observer = Observer(client, on_pause=resume)
        assert observer.sample().grip.position[0] == 0.4
        assert "Execution" in said[0]

        # The link drops while the pictures are taken, and the arm is moved meanwhile.
        depths = observer._fresh_depths
        observer._fresh_depths = lambda: arm.update(x=None, next=0.5) or depths()
        with pytest.raises(CggtError, match="the arm is moving"):
            observer.sample()
