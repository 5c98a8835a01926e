<?xml version="1.0" encoding="UTF-8"?>
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <!-- Take messages over UDP alone. To open a peer's shared memory, Fast DDS may block every publisher for 0.33 s. -->
  <participant profile_name="udp_only" is_default_profile="true">
    <rtps>
      <defaultUnicastLocatorList>
        <locator><udpv4/></locator>
      </defaultUnicastLocatorList>
    </rtps>
  </participant>
  <!-- A service's reply is dropped if its client is not discovered within 0.1 s, which a busy computer can miss. -->
  <data_writer profile_name="service">
    <qos>
      <reliability>
        <max_blocking_time><sec>10</sec></max_blocking_time>
      </reliability>
    </qos>
  </data_writer>
</profiles>
