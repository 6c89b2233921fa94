<mujoco model="wedge">
  <asset>
    <mesh name="mesh" file="wedge.obj"/>
  </asset>
  <worldbody>
    <body>
      <body name="object">
        <geom type="mesh" mesh="mesh" density="700" rgba="0.9 0.5 0.1 1" group="0"/>
      </body>
      <!-- robosuite places an object by these three. -->
      <site name="bottom_site" pos="0 0 -0.02" size="0.005" rgba="0 0 0 0"/>
      <site name="top_site" pos="0 0 0.02" size="0.005" rgba="0 0 0 0"/>
      <site name="horizontal_radius_site" pos="0.03 0.02 0" size="0.005" rgba="0 0 0 0"/>
    </body>
  </worldbody>
</mujoco>
