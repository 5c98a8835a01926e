<?xml version="1.0" encoding="UTF-8"?>
<!-- Fast DDS drops a service's reply if it has not discovered the client within 0.1 s, which a busy computer can miss. -->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <data_writer profile_name="service">
    <qos>
      <reliability>
        <max_blocking_time><sec>10</sec></max_blocking_time>
      </reliability>
    </qos>
  </data_writer>
</profiles>
