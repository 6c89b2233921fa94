<?xml version="1.0" encoding="UTF-8"?>
<!-- Fast DDS's own 512 KB segment loses a quarter of a camera's frames. UDP stays on loopback. -->
<dds xmlns="http://www.eprosima.com">
  <profiles>
    <transport_descriptors>
      <transport_descriptor>
        <transport_id>images</transport_id>
        <type>SHM</type>
        <segment_size>33554432</segment_size>
        <!-- Opening another node's port can block every send for a third of this. At the default
             of 1000, that outlasts the 300 ms for which the arm waits for a heartbeat. -->
        <healthy_check_timeout_ms>150</healthy_check_timeout_ms>
      </transport_descriptor>
      <transport_descriptor>
        <transport_id>loopback</transport_id>
        <type>UDPv4</type>
        <maxInitialPeersRange>32</maxInitialPeersRange>
        <interfaceWhiteList><address>127.0.0.1</address></interfaceWhiteList>
      </transport_descriptor>
    </transport_descriptors>
    <participant profile_name="cggt" is_default_profile="true">
      <rtps>
        <userTransports>
          <transport_id>images</transport_id>
          <transport_id>loopback</transport_id>
        </userTransports>
        <useBuiltinTransports>false</useBuiltinTransports>
        <builtin>
          <!-- A killed node counts as a second commander until its lease ends, by default in 20 s. -->
          <discovery_config>
            <leaseDuration><sec>6</sec></leaseDuration>
            <leaseAnnouncement><sec>1</sec></leaseAnnouncement>
          </discovery_config>
          <initialPeersList>
            <locator><udpv4><address>127.0.0.1</address></udpv4></locator>
          </initialPeersList>
        </builtin>
      </rtps>
    </participant>
  </profiles>
</dds>
