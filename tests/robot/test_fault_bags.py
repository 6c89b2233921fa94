import os
import shutil
from types import SimpleNamespace

import pytest
import rclpy
from rclpy.serialization import serialize_message
from std_msgs.msg import String
from std_srvs.srv import Trigger

from cggt_robot import messages, names
from cggt_robot.nodes.recorder import RecorderNode
from cggt_robot.recording import fault_bags
from cggt_robot.recording.fault_bags import FaultBags
from cggt_robot.status.records import OK
from policy_core import CggtError
from policy_core.io.bags import Recorded, read_bag

MB = 2**20


def write_bag(path, megabytes=1):
    path.mkdir()
    (path / "data.mcap").write_bytes(bytes(megabytes * MB))
    return path


def listed(folder):
    return sorted(path.name for path in folder.iterdir())


def disk_of(monkeypatch, folder, megabytes):
    def usage(_):
        used = sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
        return SimpleNamespace(free=megabytes * MB - used)

    monkeypatch.setattr(shutil, "disk_usage", usage)


def test_the_oldest_bags_go_and_the_newest_stays_whatever_its_size_or_name(tmp_path):
    for number in range(1, 5):  # Each is saved by another run of the graph.
        FaultBags(tmp_path, int(2.5 * MB)).add(write_bag(tmp_path / f"fault-{number}"))
    assert listed(tmp_path) == ["fault-3", "fault-4"]
    FaultBags(tmp_path, int(2.5 * MB)).add(write_bag(tmp_path / "fault-0", 3))
    assert listed(tmp_path) == ["fault-0"]


def copied_back(bag):
    copy = shutil.copytree(bag, bag.with_name("copy"))
    shutil.rmtree(bag)
    copy.rename(bag)


def linked(bag):
    bag.symlink_to(bag.rename(bag.with_name("kept")))


KEEPING = {
    "renamed": lambda bag: bag.rename(f"{bag}-good"),
    "copied_back": copied_back,
    "annotated": lambda bag: (bag / "notes.txt").write_text("the cable snagged"),
    "linked": linked,
    "earlier_release": lambda bag: (bag / ".deletable.json").unlink(),
    "damaged_receipt": lambda bag: (bag / ".deletable.json").write_bytes(b"\xff"),
}


@pytest.mark.parametrize("keep", KEEPING.values(), ids=KEEPING)
def test_a_bag_that_may_be_a_users_is_never_deleted(tmp_path, keep):
    bags = FaultBags(tmp_path, 0)
    bags.add(write_bag(tmp_path / "fault-1"))
    keep(tmp_path / "fault-1")
    before = set(tmp_path.rglob("*"))
    bags.add(write_bag(tmp_path / "fault-2"))
    assert before < set(tmp_path.rglob("*"))


def test_a_copy_outlives_its_original(tmp_path):
    bags = FaultBags(tmp_path, 0)
    bags.add(write_bag(tmp_path / "fault-1"))
    shutil.copytree(tmp_path / "fault-1", tmp_path / "fault-1-2")
    bags.add(write_bag(tmp_path / "fault-2"))
    assert listed(tmp_path) == ["fault-1-2", "fault-2"]


def test_a_full_disk_loses_the_oldest_and_nothing_in_vain(tmp_path, monkeypatch):
    bags = FaultBags(tmp_path)
    for number in range(1, 4):
        bags.add(write_bag(tmp_path / f"fault-{number}", 2))
    disk_of(monkeypatch, tmp_path, 7)
    with pytest.raises(CggtError, match="is full"):
        bags.make_room(8 * MB)
    assert len(listed(tmp_path)) == 3
    bags.make_room(2 * MB)
    assert listed(tmp_path) == ["fault-2", "fault-3"]


def test_the_node_saves_a_fault_on_a_nearly_full_disk_and_keeps_what_was_asked_for(
    tmp_path, monkeypatch
):
    monkeypatch.setattr(os, "nice", lambda _: 0)
    rclpy.init(args=["--ros-args", "-p", f"faults:={tmp_path}"], domain_id=14)
    try:
        node = RecorderNode()

        def fault(text):
            data = serialize_message(String(data=text))
            node._keep(Recorded(names.CELL, 1, "std_msgs/msg/String", data))
            for mode in ("ready", "fault"):
                node._on_diagnostics(messages.diagnostics("cggt_arm", OK, "", 0, mode=mode))
            node.close()

        fault("first")
        assert node._on_request(Trigger.Request(), Trigger.Response()).success
        disk_of(monkeypatch, tmp_path, fault_bags.LEAST_FREE_BYTES // MB // 2)
        fault("second")
        node.destroy_node()
    finally:
        rclpy.shutdown()
    newest, asked_for = sorted(tmp_path.iterdir())
    assert asked_for.name.startswith("recent-")
    assert [each.message().data for each in read_bag(newest, [names.CELL])] == ["first", "second"]
