<?xml version="1.0"?>
<!-- SO-101, from its published link lengths and joint ranges, with 7.4 V STS3215 servos.
     The tool takes the place of the gripper. -->
<robot name="so101">
  <link name="base_link"/>
  <link name="link1"/>
  <link name="link2"/>
  <link name="link3"/>
  <link name="link4"/>
  <link name="link5"/>
  <link name="tool0"/>
  <joint name="shoulder_pan" type="revolute">
    <parent link="base_link"/><child link="link1"/>
    <origin xyz="0.0388 0 0.0624" rpy="0 0 0"/><axis xyz="0 0 -1"/>
    <limit lower="-1.92" upper="1.92" velocity="4.4" effort="1.9"/>
  </joint>
  <joint name="shoulder_lift" type="revolute">
    <parent link="link1"/><child link="link2"/>
    <origin xyz="0.0304 0 0.0542" rpy="0 0 0"/><axis xyz="0 1 0"/>
    <limit lower="-1.745" upper="1.745" velocity="4.4" effort="1.9"/>
  </joint>
  <joint name="elbow_flex" type="revolute">
    <parent link="link2"/><child link="link3"/>
    <origin xyz="0.028 0 0.1126" rpy="0 0 0"/><axis xyz="0 1 0"/>
    <limit lower="-1.69" upper="1.69" velocity="4.4" effort="1.9"/>
  </joint>
  <joint name="wrist_flex" type="revolute">
    <parent link="link3"/><child link="link4"/>
    <origin xyz="0.1349 0 0.0052" rpy="0 0 0"/><axis xyz="0 1 0"/>
    <limit lower="-1.658" upper="1.658" velocity="4.4" effort="1.9"/>
  </joint>
  <joint name="wrist_roll" type="revolute">
    <parent link="link4"/><child link="link5"/>
    <origin xyz="0.0611 0 0" rpy="0 0 0"/><axis xyz="-1 0 0"/>
    <limit lower="-2.744" upper="2.841" velocity="4.4" effort="1.9"/>
  </joint>
  <joint name="flange" type="fixed">
    <parent link="link5"/><child link="tool0"/>
    <origin xyz="0 0 0" rpy="0 1.5707963 0"/>
  </joint>
</robot>
