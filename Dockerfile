FROM ros:jazzy
SHELL ["/bin/bash", "-c"]
WORKDIR /cggt
COPY tools/system-packages tools/
RUN tools/system-packages && apt-get update && apt-get install -y --no-install-recommends \
        ros-jazzy-rviz2 ros-jazzy-robot-state-publisher ros-jazzy-xacro ros-jazzy-cv-bridge \
        ros-jazzy-realsense2-camera \
    && rm -rf /var/lib/apt/lists/*
COPY . .
# 0.9.2 for a Panda. See docs/how-to/install.md.
ARG LIBFRANKA=
RUN source /opt/ros/jazzy/setup.bash && PIP_NO_CACHE_DIR=1 make workspace EXTRAS=demo,crl,ray
WORKDIR /data
ENTRYPOINT ["/cggt/tools/with-workspace"]
